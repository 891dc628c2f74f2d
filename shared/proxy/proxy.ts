import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { Connection } from './connection.ts';
import type { ProxyCounts, ProxyHooks } from './hooks.ts';
import { closeTunnelWhenQuiet, reset } from './tunnel.ts';

/** A tunnel's messages cannot be parsed, so it is closed only in this last share of the grace period. */
const TUNNEL_CLOSE_SHARE = 0.25;

export interface ProxyOptions extends ProxyHooks {
  /** Without `host`, every address. */
  listen: { host?: string; port: number };
}

export interface RunningProxy {
  port: number;
  counts: ProxyCounts;
  /** Stops listening, ends delays and lets exchanges finish. What is still open after `graceMs` is reset. */
  close(graceMs?: number): Promise<void>;
}

/** A streaming HTTP/1 proxy. Whatever else a connection carries passes through untouched. */
export async function startProxy(options: ProxyOptions): Promise<RunningProxy> {
  const counts = { connections: 0, requests: 0, opaque: 0, upgraded: 0, malformed: 0, unreachable: 0, hookErrors: 0 };
  const open = new Map<Socket, Connection | undefined>();
  const server = createServer({ allowHalfOpen: true, noDelay: true, pauseOnConnect: true }, async (client) => {
    counts.connections++;
    open.set(client, undefined);
    // Each error is followed by `close`, which is where a connection ends.
    client.on('error', () => {}).on('close', () => open.delete(client));
    try {
      const endpoint = await options.upstream(client);
      if (client.destroyed) return;
      const connection = new Connection(client, endpoint, options, counts);
      open.set(client, connection);
      if (!server.listening) connection.drain();
    } catch {
      counts.unreachable++;
      reset(client);
    }
  });
  await once(server.listen({ ...options.listen, backlog: 4096 }), 'listening');
  // Running out of descriptors costs the connection that could not be accepted, not all the others.
  server.on('error', () => counts.unreachable++);
  return {
    port: (server.address() as AddressInfo).port,
    counts,
    async close(graceMs = 0) {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const connection of open.values()) connection?.drain();
      const timer = setTimeout(() => {
        for (const client of open.keys()) reset(client);
      }, graceMs);
      const tunnelTimer = setTimeout(
        () => open.keys().forEach(closeTunnelWhenQuiet),
        graceMs * (1 - TUNNEL_CLOSE_SHARE),
      );
      await closed;
      clearTimeout(tunnelTimer);
      clearTimeout(timer);
    },
  };
}
