import type { Measurement } from '../../fault.ts';
import type { Host } from '../../host.ts';
import type { PacketExposure } from '../exposure.ts';
import { getProbeCounterName, includesLocalProbes } from '../firewall/probes.ts';
import { device, goto, type Rule } from '../firewall/terms.ts';
import type { Traffic } from '../traffic.ts';

/** The interfaces on which the firewall marks packets. The agent's probes of its own host cross `lo`. */
export function getQueuedInterfaces(host: Host, traffic: Traffic): string[] {
  return [...new Set([...traffic.interfaces, ...(includesLocalProbes(host, traffic) ? ['lo'] : [])])];
}

/** The chain `hit` receives both directions. These rules lead to the chain `outgoing` or `incoming`. */
export function splitByDirection(interfaces: string[]): Rule[] {
  return [...interfaces.map((name) => [device('o', name), goto('outgoing')]), [goto('incoming')]];
}

/**
 * `enteredCount` packets, probes included, have entered the queue. `pendingCount` of them are arriving packets that
 * still wait there, which the counter `matched` has not seen yet.
 */
export function measureQueueExposure(
  rules: PacketExposure,
  counters: Record<string, number>,
  enteredCount: number,
  pendingCount = 0,
): Pick<Measurement, 'exposure' | 'processes'> {
  const { matched = 0, [getProbeCounterName('matched')]: probeCount = 0 } = counters;
  const seenCount = Math.max(0, Math.min(enteredCount - pendingCount, matched));
  // Pending packets count as clients' only in the proportion seen so far, so that probes alone never give a pass.
  const pendingProbeCount = Math.ceil(pendingCount * (matched > 0 ? probeCount / matched : 1));
  const totals = {
    matched: matched + pendingCount,
    affected: seenCount + pendingCount,
    [getProbeCounterName('matched')]: probeCount + pendingProbeCount,
    [getProbeCounterName('affected')]: Math.min(seenCount, probeCount) + pendingProbeCount,
  };
  return rules.measure({ ...counters, ...totals }, 'affected');
}
