import { counted } from '../../../run/outcomes.ts';
import type { Measurement, PreparedFault } from '../../fault.ts';
import type { Child, Host } from '../../host.ts';
import { FIREWALL_TOOLS, prepareRules, RULES_VANISHED } from '../firewall/firewall.ts';
import type { Treatment } from '../firewall/select.ts';
import { counter, device, RETURN, type Rule, setMark, term } from '../firewall/terms.ts';
import type { Direction, Matchers } from '../matchers.ts';
import { startRole, stateOf } from '../role.ts';
import { findTraffic, type Traffic } from '../traffic.ts';
import { CHOSEN, type Detour, deleteFilters, detourOf, openDetours, placeDetour } from './detour.ts';
import { getQueuedInterfaces, measureQueueExposure, splitByDirection } from './marking.ts';
import { PROBE_ADDRESS, type ProbeResult } from './probe-result.ts';
import { createQueues, type QueueState, readQueues, rehearse } from './queues.ts';

/** A packet takes only one detour, so two of these faults cannot share a step. */
export const SHAPING = { family: 'network' as const, claims: ['packet-queue'], tools: ['tc', ...FIREWALL_TOOLS] };

const LONGEST_DRAIN_MS = 4000;
/** It arrives before its connection has a mark, so it is never queued and is not counted. */
const OPENING_SYN = term('tcp flags & (syn | ack) == syn', '-p tcp --tcp-flags SYN,ACK SYN');
/** tbf drops a segment that exceeds its burst, so a probe over `lo` gets the segment size of a remote client. */
const CLAMP_LOOPBACK_MSS: Rule = [
  device('i', 'lo'),
  OPENING_SYN,
  term('tcp option maxseg size set 1460', '-j TCPMSS --set-mss 1460'),
];

export interface Shaping {
  asked: string;
  /** In tc's words. */
  qdisc: string;
  /** Whether the options that the kernel reports are those that were asked. */
  isInstalled(options: QueueState['options']): boolean;
  /** The longest that a packet waits. */
  holdMs: number;
  /** Set for a rate limit, whose drops are part of its effect. Any other queue drops only on overflow. */
  limitsRate?: boolean;
  /** How many packets of Squall's own to send through the queue, to measure it. */
  probes?: number;
  /** Asked once traffic has matched, and the probes are back. */
  measure(queues: QueueState[], probed: ProbeResult): Pick<Measurement, 'proven' | 'measured'>;
}

/** A connection is marked by its packets in either direction, so that the very first answer is already affected. */
function buildTreatment({ directions, interfaces: own }: Traffic, interfaces: string[], shaping: Shaping): Treatment {
  const holders = directions.map((direction) => (direction === 'in' ? 'ct' : 'meta'));
  const setMarks = (on: boolean): Rule[] => holders.map((holder) => [setMark(holder, CHOSEN, on)]);
  const clampsProbes = shaping.limitsRate && interfaces.includes('lo') && !own.includes('lo');
  const arriving = [...setMarks(true), [OPENING_SYN, RETURN], [counter('matched')]];
  return {
    chains: {
      outgoing: [...(directions.includes('out') ? [[counter('matched')]] : []), ...setMarks(true)],
      incoming: [...(clampsProbes ? [CLAMP_LOOPBACK_MSS] : []), ...(directions.includes('in') ? arriving : [])],
      hit: splitByDirection(interfaces),
      miss: setMarks(false),
    },
    directions: directions.includes('in') || clampsProbes ? ['out', 'in'] : directions,
  };
}

/** The firewall chooses packets, and tc leads them through a queue on an interface of the fault's own. */
export async function prepareShaping(host: Host, matchers: Matchers, shaping: Shaping): Promise<PreparedFault> {
  const traffic = await findTraffic(host, 'tc', matchers);
  const queueOf = (direction: Direction): string => `squall${host.stepName.replace(/\W/g, '').slice(-6)}${direction}`;
  const queues = traffic.directions.map(queueOf);
  const interfaces = getQueuedInterfaces(host, traffic);
  const paths = traffic.directions.flatMap((direction) =>
    interfaces.map((device) => ({
      queue: queueOf(direction),
      ...detourOf(device, direction, queueOf(direction), !traffic.interfaces.includes(device)),
    })),
  );
  const planned: Detour[] = paths.map((path) => ({ ...path, filters: [...path.filters] }));
  if (shaping.probes) {
    const probing = `match ip dst ${PROBE_ADDRESS} action mirred egress redirect dev ${queues[0]}`;
    const loopback = planned.find(({ device, side }) => device === 'lo' && side === 'egress');
    if (loopback) loopback.filters.push(probing);
    else planned.push({ device: 'lo', side: 'egress', filters: [probing] });
  }
  await rehearse(host, queues, shaping.qdisc, planned);
  const qdiscs = async (): Promise<string[]> => (await host.run(['tc', 'qdisc', 'show'])).stdout.split('\n');
  const found = await qdiscs();
  const detours = await Promise.all(planned.map((detour) => placeDetour(host, detour, found)));
  await host.snapshot({ name: 'queues', read: qdiscs, ours: (line) => queues.some((name) => line.includes(name)) });
  const rules = await prepareRules(host, 'tc', traffic, buildTreatment(traffic, interfaces, shaping));

  const read = async (): ReturnType<typeof readQueues> => {
    const now = await readQueues(host, queues, paths);
    return now?.states.every((state) => shaping.isInstalled(state?.options ?? {})) ? now : undefined;
  };
  const tc = (commands: string[]): Promise<unknown> =>
    host.run(['tc', '-batch', '-'], { input: `${commands.join('\n')}\n` });
  let probe: Child | undefined;
  let last: Measurement = { proven: false, measured: 'no packet matched', ...measureQueueExposure(rules, {}, 0) };
  return {
    asked: `${shaping.asked} (${traffic.words})`,
    classifyProbe: rules.classifyProbe,
    async inject() {
      await createQueues(host, queues);
      await tc([...queues.map((name) => `qdisc add dev ${name} root ${shaping.qdisc}`), ...openDetours(host, detours)]);
      if (!(await read())) throw new Error(`tc reported success, but the kernel does not show "${shaping.qdisc}".`);
      await rules.install();
      const args = [shaping.probes, shaping.holdMs].map(String);
      if (shaping.probes) probe = await startRole(host, 'network-probe', { args });
    },
    async verify() {
      const [now, counters] = await Promise.all([read(), rules.counters()]);
      if (!counters) return { ...last, vanished: RULES_VANISHED };
      if (!now) return { ...last, vanished: 'something else changed its qdisc or filters' };
      const vanished = traffic.owner?.lost();
      const drops = now.states.reduce((sum, state) => sum + state.drops, 0);
      const enteredCount = now.packets - (shaping.limitsRate ? 0 : drops);
      const arrivingQueue = now.states[traffic.directions.indexOf('in')];
      // The queue's length includes the datagrams of `network-probe`, which no path has counted.
      const pendingCount = Math.max(0, Math.min(arrivingQueue?.qlen ?? 0, enteredCount));
      last = { ...last, ...measureQueueExposure(rules, counters, enteredCount, pendingCount) };
      if (now.packets === 0) return { ...last, vanished };
      const matched = `${counted(now.packets, 'packet')} matched`;
      const probed = (probe && stateOf(probe)) as ProbeResult;
      if (probe && !probed.sent) {
        return {
          ...last,
          // A guard can fail before the probe's datagrams have left the queue.
          proven: !probe.exit() && now.states.some(({ qlen }) => qlen > 0),
          measured: `${matched}; the probe ${probe.exit() ?? 'is not back yet'}`,
          vanished,
        };
      }
      const { proven, measured } = shaping.measure(now.states, probed);
      last = {
        ...last,
        proven,
        measured: `${measured}; ${matched}${drops ? `, ${drops} dropped by a full queue` : ''}`,
      };
      return { ...last, vanished };
    },
    // Deleting a queue would lose the packets that wait in it.
    async drain() {
      await tc(detours.flatMap((detour) => deleteFilters(detour).reverse()));
      await host.sleep(Math.min(shaping.holdMs, LONGEST_DRAIN_MS));
    },
  };
}
