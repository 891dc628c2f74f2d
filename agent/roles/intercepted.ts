import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { ProxyCommand, ProxySettings, ProxyStatus } from '../../shared/faults/http/intercept/intercept.ts';
import type { Traffic } from '../../shared/faults/http/intercept/redirect.ts';
import { PROBE_SOURCE_PORTS } from '../../shared/protocol/probes.ts';
import type { Decision, OpaqueTap } from '../../shared/proxy/hooks.ts';
import type { RequestHead } from '../../shared/proxy/message.ts';
import { type RunningProxy, startProxy } from '../../shared/proxy/proxy.ts';
import { connectUpstream, createMarkedSocket, dropPrivileges, getUpstream } from './destination.ts';

const REPORT_EVERY_MS = 50;
const HEARTBEAT_MS = 1000;
/** How long requests under way get. The undo waits a second, and a fault that has run its time five. */
const GRACE_MS = { SIGTERM: 800, SIGUSR2: 4500 };

export interface Duty<Tally> {
  /** Sent to the agent as JSON whenever it has changed. */
  tally: Tally;
  decide(request: RequestHead, traffic: Traffic): Decision | undefined;
  /** Also called before `activate`, because the connection may outlast it. */
  tapOpaque?(traffic: Traffic): OpaqueTap | undefined;
  activate?(): void;
  /** Called, once traffic is diverted, with how many connections to the service still bypass the proxy. */
  bypassed?(count: number): void;
  /** Called when it stops acting. It has as long as the requests under way. */
  finish?(): Promise<void>;
}

/** Wraps `tap`, and calls `onRequest` each time that the server sends data after the client has. */
function countExchanges(onRequest: () => void, tap?: OpaqueTap): OpaqueTap {
  let isAwaitingResponse = false;
  return {
    fromClient(data) {
      isAwaitingResponse = true;
      tap?.fromClient(data);
    },
    fromServer(data) {
      if (isAwaitingResponse) onRequest();
      isAwaitingResponse = false;
      tap?.fromServer(data);
    },
    end: () => tap?.end(),
  };
}

/** The proxy's side of `prepareInterception`. It resolves once it has been told to end and has drained. */
export async function serveIntercepted<Task, Tally>(
  takeUp: (task: Task) => Duty<Tally> | Promise<Duty<Tally>>,
): Promise<void> {
  const input = createInterface({ input: process.stdin });
  const [line] = await once(input, 'line');
  const { proxyId, routes, task }: ProxySettings<Task> = JSON.parse(line);
  // When the agent is gone the fault stops, but diverted connections are served until the undo has removed the redirect.
  let acting = true;
  input.on('close', () => {
    acting = false;
  });
  process.stdout.on('error', () => {});
  if (proxyId) dropPrivileges(proxyId);
  // Fails before any traffic is diverted if the kernel does not allow these sockets.
  closeSync(createMarkedSocket(false));
  const duty = await takeUp(task);
  let isActive = false;
  let opaqueRequestCount = 0;
  const proxies: RunningProxy[] = await Promise.all(
    routes.map((route, index) =>
      startProxy({
        listen: { port: route.proxyPort },
        upstream: (client) => getUpstream(client, route),
        connect: connectUpstream,
        decide: (request) => (acting && isActive ? duty.decide(request, route) : undefined),
        tapOpaque({ remotePort = 0 }, reason) {
          const tap = acting ? duty.tapOpaque?.(route) : undefined;
          const isCounted = index === 0 && reason === 'opaque' && remotePort < PROBE_SOURCE_PORTS[0];
          return isCounted ? countExchanges(() => opaqueRequestCount++, tap) : tap;
        },
      }),
    ),
  );

  let reported = '';
  const report = (): void => {
    const beat = Math.floor(performance.now() / HEARTBEAT_MS);
    const status: ProxyStatus<Tally> = {
      beat,
      isActive,
      counts: proxies.map(({ counts }) => counts),
      opaqueRequestCount,
      tally: duty.tally,
    };
    const text = `${JSON.stringify(status)}\n`;
    if (text !== reported && acting) process.stdout.write(text);
    reported = text;
  };
  const told = new Promise<number>((resolve) => {
    for (const [signal, ms] of Object.entries(GRACE_MS)) process.on(signal, () => resolve(ms));
  });
  input.on('line', (text) => {
    const command: ProxyCommand = JSON.parse(text);
    if ('bypassCount' in command) return duty.bypassed?.(command.bypassCount);
    for (const { counts } of proxies) Object.assign(counts, { requests: 0, malformed: 0, unreachable: 0 });
    opaqueRequestCount = 0;
    isActive = true;
    duty.activate?.();
    report();
  });
  report();
  setInterval(report, REPORT_EVERY_MS);
  const graceMs = await told;
  acting = false;
  await Promise.all([duty.finish?.(), ...proxies.map((proxy) => proxy.close(graceMs))]);
}
