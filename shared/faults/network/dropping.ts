import type { Measurement, PreparedFault } from '../fault.ts';
import type { Host } from '../host.ts';
import { prepareRules, RULES_VANISHED } from './firewall/firewall.ts';
import type { Treatment } from './firewall/select.ts';
import { counter, type Rule } from './firewall/terms.ts';
import type { Matchers } from './matchers.ts';
import { findTraffic } from './traffic.ts';

/** Nobody listens on this queue, so the kernel frees what is sent to it. */
const DEAD_QUEUE = 53513;

/**
 * A plain drop of the host's own packet makes `send` fail, which real loss never does. So nft readdresses such a packet
 * to where the kernel discards it: the loopback network, from which it is dropped, or a multicast group that stays on the host.
 */
export const DISCARD: Rule[] = [
  [counter('dropped')],
  [{ iptables: `-j NFQUEUE --queue-num ${DEAD_QUEUE}` }],
  [{ nft: 'meta iif != 0 drop' }],
  [{ nft: 'ip daddr set 127.83.81.1' }],
  [{ nft: 'ip6 daddr set ff01::5351' }],
];
const SINK = `chain sink {
  type filter hook prerouting priority -310
  iif lo ip daddr 127.83.81.1 drop
}`;

export interface Dropping {
  purpose: string;
  /** What happens to the packets, such as "dropped". */
  verb: string;
  asked: string;
  /** From 0 to 1. Default 1. */
  requestedShare?: number;
  /** Counts packets as `matched` and `dropped`. */
  treatment: Treatment;
}

/** A fault that keeps packets from arriving, and measures their share. */
export async function prepareDropping(host: Host, matchers: Matchers, dropping: Dropping): Promise<PreparedFault> {
  const { purpose, verb, asked, requestedShare, treatment } = dropping;
  const traffic = await findTraffic(host, purpose, matchers);
  const outgoing = traffic.directions.includes('out');
  const declarations = `${treatment.declarations ?? ''}\n${outgoing ? SINK : ''}`;
  const rules = await prepareRules(host, purpose, traffic, {
    ...treatment,
    declarations,
    reroute: outgoing ? 'late' : undefined,
  });
  let last: Measurement = {
    proven: false,
    measured: 'no packet matched',
    ...rules.measure({}, 'dropped', requestedShare),
  };
  return {
    asked: `${asked} (${traffic.words})`,
    inject: rules.install,
    classifyProbe: rules.classifyProbe,
    async verify() {
      const counters = await rules.counters();
      if (!counters) return { ...last, vanished: RULES_VANISHED };
      const { matched = 0, dropped = 0 } = counters;
      const vanished = traffic.owner?.lost();
      last = { ...last, ...rules.measure(counters, 'dropped', requestedShare) };
      if (matched === 0) return { ...last, vanished };
      const share = Number(Math.min(100, (100 * dropped) / matched).toFixed(2));
      last = { ...last, proven: dropped > 0, measured: `${share}% of packets ${verb} (${dropped} of ${matched})` };
      return { ...last, vanished };
    },
  };
}
