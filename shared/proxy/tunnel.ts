import type { Socket } from 'node:net';
import { callHook, type OpaqueTap, type ProxyCounts } from './hooks.ts';

/** One side of a connection, and what was read from it but not yet passed on. */
export interface Side {
  socket: Socket;
  unread: Buffer[];
}

/** Ends a connection so that its peer sees a failure, not an orderly close. */
export function reset(socket: Socket): void {
  if (socket.destroyed) return;
  // Node can reset only a plain TCP connection that is open and not shutting down.
  if (socket.connecting || socket.writableEnded || 'encrypted' in socket) socket.destroy();
  else socket.resetAndDestroy();
}

const MIN_QUIET_MS = 5;
/** For the client of each tunnel, whether it was the last to send. */
const isAwaitingResponse = new WeakMap<Socket, boolean>();

/** If `client` is a tunnel's, closes it with a FIN at the next pause after data from the server. */
export function closeTunnelWhenQuiet(client: Socket): void {
  if (!isAwaitingResponse.has(client)) return;
  client.setTimeout(MIN_QUIET_MS).on('timeout', () => {
    if (!isAwaitingResponse.get(client) && client.writableLength === 0) client.destroySoon();
  });
}

/** Copies bytes both ways, along with each side's close or reset. */
export function tunnel(client: Side, server: Side, counts: ProxyCounts, tap?: OpaqueTap): void {
  isAwaitingResponse.set(client.socket, client.unread.length > 0);
  const copy = ({ socket: from, unread }: Side, to: Socket, seen: 'fromClient' | 'fromServer'): void => {
    const show = (data: Buffer): void => callHook(counts, () => tap?.[seen](data));
    for (const event of ['data', 'end', 'drain']) from.removeAllListeners(event);
    for (const data of unread.splice(0)) {
      show(data);
      to.write(data);
    }
    if (tap) from.on('data', show);
    from.on('error', () => reset(to));
  };
  copy(client, server.socket, 'fromClient');
  copy(server, client.socket, 'fromServer');
  client.socket.on('data', () => isAwaitingResponse.set(client.socket, true));
  server.socket.on('data', () => isAwaitingResponse.set(client.socket, false));
  client.socket.pipe(server.socket).pipe(client.socket);
  client.socket.on('close', () => callHook(counts, () => tap?.end()));
}
