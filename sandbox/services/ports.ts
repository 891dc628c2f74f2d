import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';

/** Rejects if `port` is in use or not permitted. */
export async function listenOn(address: string, port: number): Promise<Server> {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(port, address), 'listening');
  return server;
}

/** Returns `preferredPort` if it can be bound on `address`, and otherwise an ephemeral port. */
export async function findFreePort(address: string, preferredPort = 0): Promise<number> {
  const server = await listenOn(address, preferredPort).catch(() => listenOn(address, 0));
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Returns a connection to the first of `addresses` that accepts one within `timeoutMs`. */
export async function connectToAny(addresses: string[], port: number, timeoutMs: number): Promise<Socket | undefined> {
  for (const host of addresses) {
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true }).on('error', () => {});
    try {
      await once(socket, 'connect', { signal: AbortSignal.timeout(timeoutMs) });
      return socket;
    } catch {
      socket.destroy();
    }
  }
}
