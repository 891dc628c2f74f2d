import { once } from 'node:events';
import { connect, createServer, type ListenOptions, type NetConnectOpts, type Server, type Socket } from 'node:net';

export function joinSockets(incoming: Socket, outgoing: Socket): void {
  incoming.on('error', () => outgoing.destroy()).pipe(outgoing);
  outgoing.on('error', () => incoming.destroy()).pipe(incoming);
}

/** Leads every connection at `from` to `to`, across the hub's wall. */
export async function relay(from: ListenOptions, to: NetConnectOpts): Promise<Server> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (incoming) => {
    joinSockets(incoming, connect({ ...to, allowHalfOpen: true, noDelay: true }));
  });
  await once(server.listen(from), 'listening');
  return server;
}
