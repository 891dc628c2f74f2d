import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';

const BODY = JSON.stringify({ item: 1, cents: 1999, left: 12, description: 'x'.repeat(200) });
const RESPONSE = Buffer.from(
  `HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nCache-Control: no-store\r\nContent-Length: ${BODY.length}\r\n\r\n${BODY}`,
);

/** Takes each read for one request, as it is from wrk, so that nearly all the time measured is the proxy's. */
export async function startOrigin(): Promise<{ server: Server; port: number }> {
  const server = createServer({ noDelay: true }, (socket) => {
    socket.on('data', () => socket.write(RESPONSE)).on('error', () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, port: (server.address() as AddressInfo).port };
}

export async function unusedPort(): Promise<number> {
  const { server, port } = await startOrigin();
  await once(server.close(), 'close');
  return port;
}
