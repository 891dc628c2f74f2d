import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import type { Isolation } from '../hosts/protocol.ts';
import { joinSockets } from '../hosts/relay.ts';
import { connectToAny, listenOn } from './ports.ts';
import { type Service, ServiceError } from './service.ts';

const FIRST_DESCRIPTOR = 3;
const CONNECT_TIMEOUT_MS = 10_000;

/** On process-tree hosts, a service that publishes its own port is already on the machine's loopback. */
function listRelayedServices(services: Service[], isolation: Isolation): Service[] {
  return services.filter(
    ({ publish, port, relocatable }) => publish && (isolation === 'namespaces' || relocatable || publish !== port),
  );
}

/**
 * The supervisor's network namespace has no route to the machine, so its parent binds the published ports and passes
 * it the descriptors. The parent closes its own copies once the supervisor is spawned.
 */
export async function bindPublishedPorts(
  services: Service[],
  isolation: Isolation,
): Promise<{ descriptors: number[]; close(): void }> {
  const servers: Server[] = [];
  const close = (): void => {
    for (const server of servers) server.close();
  };
  for (const { name, publish = 0 } of listRelayedServices(services, isolation)) {
    try {
      servers.push(await listenOn('127.0.0.1', publish));
    } catch (error) {
      close();
      const { code, message } = error as NodeJS.ErrnoException;
      const reason = code === 'EADDRINUSE' ? 'the port is in use' : message;
      throw new ServiceError(`Cannot publish service ${name} on 127.0.0.1:${publish}: ${reason}. Choose another port.`);
    }
  }
  // Node has no public accessor for a server's descriptor.
  const descriptors = servers.map((server) => (server as unknown as { _handle: { fd: number } })._handle.fd);
  return { descriptors, close };
}

/** Relays each connection to the next replica in rotation, or to a later one if that does not accept it. */
export async function servePublishedPorts(
  services: Service[],
  isolation: Isolation,
  getBackends: (service: Service) => { addresses: string[]; port: number },
): Promise<void> {
  for (const [index, service] of listRelayedServices(services, isolation).entries()) {
    let connectionCount = 0;
    const server = createServer({ allowHalfOpen: true, noDelay: true }, async (incoming) => {
      incoming.on('error', () => {});
      const { addresses, port } = getBackends(service);
      const offset = connectionCount++ % addresses.length;
      const rotated = [...addresses.slice(offset), ...addresses.slice(0, offset)];
      const outgoing = await connectToAny(rotated, port, CONNECT_TIMEOUT_MS);
      if (outgoing && !incoming.destroyed) return joinSockets(incoming, outgoing);
      outgoing?.destroy();
      incoming.destroy();
    });
    await once(server.listen({ fd: FIRST_DESCRIPTOR + index }), 'listening');
  }
}
