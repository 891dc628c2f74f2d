import { percentBetween } from '../../../units/index.ts';
import { type HostFault, hostFault } from '../../fault.ts';
import { type Matchers, withMatchers } from '../matchers.ts';
import { netem, probesFor, reports, shareOfProbes } from './netem.ts';
import type { ProbeResult } from './probe-result.ts';
import { prepareShaping, SHAPING } from './shaper.ts';

interface ShareFault {
  /** netem's word for it. */
  effect: 'corrupt' | 'duplicate';
  verb: string;
  summary: string;
  disruption: number;
  affected(probed: ProbeResult): number;
}

/** A fault in which netem does one thing to a share of the packets. */
export function shareFault({ effect, verb, affected, ...info }: ShareFault): HostFault<{ percent: number } & Matchers> {
  const percent = percentBetween(0.1, 100).describe(`The share of packets to ${effect}, from 0.1% to 100%.`);
  return hostFault({
    ...SHAPING,
    ...info,
    type: `network-${effect}`,
    args: withMatchers({ percent }, 'out'),
    setup: (host, { percent, ...matchers }) =>
      prepareShaping(host, matchers, {
        asked: `${percent}% of packets ${verb}`,
        qdisc: netem(host, 0, `${effect} ${percent}%`),
        isInstalled: (options) => reports(options, effect, percent / 100),
        holdMs: 0,
        probes: probesFor(percent),
        measure: (_, probed) => shareOfProbes(affected(probed), probed.sent, verb),
      }),
  });
}
