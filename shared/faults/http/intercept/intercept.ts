import type { ProxyCounts } from '../../../proxy/hooks.ts';
import { counted } from '../../../run/outcomes.ts';
import type { Child, Host } from '../../host.ts';
import { requireStoppable } from '../../network/firewall/spare.ts';
import { getExemptCgroups } from '../../network/firewall/ssm.ts';
import { sh } from '../../shell.ts';
import type { RequestArgs } from '../arguments.ts';
import type { MissedRequests } from '../exposure.ts';
import { requireNoConflict } from './host-firewall.ts';
import { iptablesRedirect } from './iptables-redirect.ts';
import { nftRedirect } from './nft-redirect.ts';
import { closeWhenIdle, DirectConnections, type RouteConnections } from './open-connections.ts';
import type { Route, Traffic } from './redirect.ts';
import { prepareReplyRoute } from './reply-route.ts';
import { freePorts, listPrograms, openConnections, resetConnections } from './sockets.ts';

export const INTERCEPT_TOOLS = [['nft', 'iptables'], 'ss', 'ip'];
/** Listing the owners of sockets reads all of /proc, so it is tried only this often. */
const MAX_PROGRAM_LOOKUPS = 5;
/** A user and group that distributions give to nobody. */
const PROXY_ID = 65_519;
const START_LIMIT_MS = 20_000;
/** The proxy reports every second at least. */
const SILENCE_LIMIT_MS = 4000;

/** The first line of the proxy's standard input. Each later one is a `ProxyCommand`. */
export interface ProxySettings<Task> {
  proxyId: number | undefined;
  routes: Route[];
  task: Task;
}

/** Until `activate`, the proxy passes everything through. `bypassCount` is of direct connections to the service. */
export type ProxyCommand = { activate: true } | { bypassCount: number };

/** Each line of the proxy's standard output. */
export interface ProxyStatus<Tally> {
  beat: number;
  isActive: boolean;
  /** One for each route. */
  counts: ProxyCounts[];
  /** Estimated requests on the first route's connections that are not HTTP/1. */
  opaqueRequestCount: number;
  tally: Tally;
}

interface InterceptionStatus<Tally> {
  requests: number;
  tally: Tally;
  /** `missed` and `processes` are of the first route. */
  missed: MissedRequests;
  processes: string[];
  /** Describe the traffic on which the proxy could not act. */
  notes: string[];
  vanished?: string;
}

export interface Interception<Tally> {
  /**
   * Starts the agent's bundle in a role that calls `serveIntercepted`, diverts new connections to it and closes the
   * open ones. Returns how many it closed.
   */
  start(role: string, task: unknown): Promise<number>;
  /** Makes the proxy act on requests, and zeroes its counters. */
  activate(): Promise<void>;
  status(): Promise<InterceptionStatus<Tally>>;
  drain(): Promise<void>;
}

function hasProxyId(host: Host): boolean {
  return ['uid_map', 'gid_map'].every((file) => {
    const ranges = (host.read(`/proc/self/${file}`) ?? '0 0 4294967295').matchAll(/(\d+) +\d+ +(\d+)/g);
    return [...ranges].some(([, from, size]) => Number(from) <= PROXY_ID && PROXY_ID < Number(from) + Number(size));
  });
}

/** Prepares to put a proxy in the way of some traffic, without the application's knowledge. It changes nothing yet. */
export async function prepareInterception<Tally>(
  host: Host,
  traffic: Traffic[],
  mode: RequestArgs['open-connections'],
  /** Whether the role reads Redis connections, and counts the unreadable ones itself. */
  readsOpaque = false,
): Promise<Interception<Tally>> {
  const own = host.ownTraffic();
  for (const { port } of traffic) requireStoppable(host, { 'remote-port': [[port, port]] });
  const [proxyPorts] = await Promise.all([
    freePorts(host, traffic),
    ...traffic.map((one) => requireNoConflict(host, one)),
  ]);
  const proxyId = hasProxyId(host) ? PROXY_ID : undefined;
  const routes = await Promise.all(
    traffic.map(async (one, index) => {
      const proxyPort = proxyPorts[index] as number;
      const exemptCgroups = getExemptCgroups(host, one.direction, one.port);
      const plan = {
        ...one,
        purpose: `http${index || ''}`,
        proxyPort,
        exemptCgroups,
        exemptsProbePorts: !own.cgroups && !host.container,
      };
      const redirect = await (host.has('nft') ? nftRedirect : iptablesRedirect)(host, plan);
      const installReplyRoute = one.direction === 'inbound' ? await prepareReplyRoute(host, proxyPort) : undefined;
      return { redirect, installReplyRoute, exemptCgroups, route: { ...one, proxyPort } };
    }),
  );
  let proxy: Child;
  let latest: ProxyStatus<Tally>;
  let heardAt = 0;
  let closedCount = 0;
  let direct: DirectConnections[] = [];
  let processes: string[] = [];
  let programLookupCount = 0;
  const sendCommand = (command: ProxyCommand): void => proxy.tell(JSON.stringify(command));

  const listen = (): boolean => {
    const line = proxy
      .output()
      .match(/^\{"beat".*\n/gm)
      ?.at(-1);
    if (!line) return false;
    const status: ProxyStatus<Tally> = JSON.parse(line);
    if (status.beat !== latest?.beat) heardAt = host.now();
    latest = status;
    return true;
  };
  const waitForProxy = async (isReady: () => boolean): Promise<void> => {
    for (const deadline = host.now() + START_LIMIT_MS; !isReady(); await host.sleep(5)) {
      if (proxy.exit() || host.now() > deadline) throw new Error(`The proxy did not start: ${proxy.output()}`);
    }
  };
  const trouble = async (): Promise<string | undefined> => {
    if (proxy.exit()) return `the proxy ${proxy.exit()}`;
    if (host.now() - heardAt > SILENCE_LIMIT_MS || host.status(proxy)?.state === 'T') return 'the proxy froze';
    const inPlace = await Promise.all(routes.map(({ redirect }) => redirect.isInPlace()));
    return inPlace.every(Boolean) ? undefined : 'something else removed the redirect';
  };

  return {
    async start(role, task) {
      for (const { redirect, installReplyRoute } of routes) {
        await installReplyRoute?.();
        await redirect.guard();
      }
      const ours = `( ${proxyPorts.map((port) => `sport = :${port}`).join(' or ')} )`;
      // Once the proxy is dead, a client that has yet to take its last bytes would otherwise never hear of the close.
      const closing = ['state', 'fin-wait-1', 'state', 'last-ack', 'state', 'closing', ours];
      host.journal({
        what: "the proxy's connections",
        undo: sh`for _ in 1 2 3 4 5; do [ -n "$(ss -Htn ${closing})" ] || exit 0; sleep 0.1; done; ss -tK ${closing}`,
        gone: sh`found=$(ss -Htn state established state listening ${ours}) && [ -z "$found" ]`,
      });
      const settings: ProxySettings<unknown> = { proxyId, routes: routes.map(({ route }) => route), task };
      proxy = await host.start({ role, input: `${JSON.stringify(settings)}\n` });
      const id = [proxy.pid, proxy.startTime];
      host.journal({
        what: 'the requests in the proxy',
        undo: sh`signal_process ${id} TERM
          for _ in $(seq 50); do is_running ${id} || exit 0; sleep 0.02; done; signal_process ${id} KILL`,
        gone: sh`! is_running ${id}`,
      });
      await waitForProxy(listen);
      // The service's own port comes last, so that its first request finds the others ready.
      const groups: RouteConnections[] = [];
      for (const { redirect, route, exemptCgroups } of routes.toReversed()) {
        await redirect.divert();
        const sockets = await openConnections(host, route, proxy.pid, exemptCgroups);
        if (mode === 'reset') closedCount += await resetConnections(host, sockets);
        groups.unshift({ route, sockets });
      }
      if (mode === 'close') closedCount = await closeWhenIdle(host, groups, readsOpaque);
      direct = groups.map((group) => new DirectConnections(host, group));
      return closedCount;
    },
    async activate() {
      await Promise.all(direct.map((connections) => connections.update()));
      sendCommand({ activate: true });
      await waitForProxy(() => listen() && latest.isActive);
    },
    async status() {
      await Promise.all(direct.map((connections) => connections.update()));
      sendCommand({ bypassCount: direct[0]?.openCount ?? 0 });
      listen();
      const vanished = await trouble();
      const total = (name: keyof ProxyCounts): number => latest.counts.reduce((sum, counts) => sum + counts[name], 0);
      if (processes.length === 0 && total('requests') > 0 && programLookupCount++ < MAX_PROGRAM_LOOKUPS) {
        processes = await listPrograms(host, traffic[0] as Traffic, proxy.pid);
      }
      const missed = { direct: direct[0]?.requestCount ?? 0, opaque: latest.opaqueRequestCount };
      const notes: [number, string, string][] = [
        [direct.reduce((sum, { initialCount }) => sum + initialCount, 0), 'connection', 'already open and not covered'],
        [closedCount, 'connection', `already open and ${mode === 'reset' ? 'reset' : 'closed while idle'}`],
        [readsOpaque ? 0 : total('opaque'), 'connection', 'not HTTP/1 (such as TLS) and passed untouched'],
        [total('unreachable'), 'connection', 'refused by the server or unable to reach it'],
        [total('malformed'), 'message', 'malformed and refused'],
      ];
      const words = notes
        .filter(([count]) => count > 0)
        .map(([count, noun, what]) => `${counted(count, noun)} ${what}`);
      return { requests: total('requests'), tally: latest.tally, missed, processes, notes: words, vanished };
    },
    async drain() {
      for (const { redirect } of routes) await redirect.stopDiverting();
      if (host.status(proxy)) await host.run(['sh', '-c', sh`kill -USR2 ${proxy.pid}`.script]);
      while (host.status(proxy)) await host.sleep(20);
    },
  };
}
