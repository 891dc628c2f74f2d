import type { Host } from '../../host.ts';
import type { Route } from './redirect.ts';
import { getPort, getSocketKey, listSockets, type TcpSocket } from './sockets.ts';

const CLOSE_TIMEOUT_MS = 20_000;

/** The standard input of the `close-idle` role. */
export type CloseRequest = {
  pid: number;
  fd: number;
  inode: string;
  isServer: boolean;
  clientPort: number;
  serverPort: number;
  includesRedis: boolean;
}[];

export interface RouteConnections {
  route: Route;
  sockets: TcpSocket[];
}

/** Returns how many it closed. `includesRedis` also closes the outbound connections that carry Redis commands. */
export async function closeWhenIdle(host: Host, groups: RouteConnections[], includesRedis: boolean): Promise<number> {
  const request: CloseRequest = groups.flatMap(({ route, sockets }) => {
    const isServer = route.direction === 'inbound';
    const common = { isServer, serverPort: route.port, includesRedis: includesRedis && !isServer };
    return sockets
      .filter(({ pid }) => pid > 0)
      .map(({ pid, fd, inode, local, peer }) => ({
        ...common,
        pid,
        fd,
        inode,
        clientPort: getPort(isServer ? peer : local),
      }));
  });
  if (request.length === 0) return 0;
  const child = await host.start({ role: 'close-idle', input: `${JSON.stringify(request)}\n` });
  for (const deadline = host.now() + CLOSE_TIMEOUT_MS; ; await host.sleep(10)) {
    const hasExited = child.exit() !== undefined;
    if (hasExited) await host.sleep(50);
    const closedCount = /^closed=(\d+)\n/m.exec(child.output())?.[1];
    if (closedCount) return Number(closedCount);
    if (hasExited || host.now() > deadline) throw new Error(`Closing idle connections failed: ${child.output()}`);
  }
}

/** The connections of one route that bypass the proxy, and the requests that they carry. */
export class DirectConnections {
  readonly #host: Host;
  readonly #port: number;
  readonly #counters = new Map<string, { first?: TcpSocket; requestCount: number }>();
  /** How many were open at the first `update`, and at the latest. */
  initialCount = 0;
  openCount: number;

  constructor(host: Host, { route, sockets }: RouteConnections) {
    this.#host = host;
    this.#port = route.port;
    this.openCount = sockets.length;
    for (const socket of sockets) this.#counters.set(getSocketKey(socket), { requestCount: 0 });
  }

  /** An estimate since the first `update`: each exchange takes at least one data segment in each direction. */
  get requestCount(): number {
    return this.#counters.values().reduce((sum, { requestCount }) => sum + requestCount, 0);
  }

  async update(): Promise<void> {
    if (this.openCount === 0) return;
    const filter = `sport = :${this.#port} or dport = :${this.#port}`;
    const sockets = await listSockets(this.#host, 'established', filter, '--info');
    this.openCount = 0;
    for (const socket of sockets) {
      const counter = this.#counters.get(getSocketKey(socket));
      if (!counter || (counter.first && counter.first.inode !== socket.inode)) continue;
      if (!counter.first) this.initialCount++;
      counter.first ??= socket;
      const { segmentsIn, segmentsOut } = counter.first;
      counter.requestCount = Math.max(0, Math.min(socket.segmentsIn - segmentsIn, socket.segmentsOut - segmentsOut));
      this.openCount++;
    }
  }
}
