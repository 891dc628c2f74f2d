import { percentBetween } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { DISCARD, prepareDropping } from './dropping.ts';
import { FIREWALL_TOOLS } from './firewall/firewall.ts';
import type { Treatment } from './firewall/select.ts';
import { chance, counter, goto, OWN, type Term } from './firewall/terms.ts';
import { withMatchers } from './matchers.ts';

/** One bit of memory: whether the last packet was lost. */
function lastLost(nft: string, verb: string): Term[] {
  const recent = `-m recent --name ${OWN}lost --${verb} --mask`;
  return [{ nft }, { iptables: `${recent} 0.0.0.0`, family: 4 }, { iptables: `${recent} ::`, family: 6 }];
}

/**
 * With the chance of `correlation` a packet shares the fate of the one before, and otherwise it draws its own.
 * That keeps the average at `percent`, which netem's correlation does not.
 */
function losing(percent: number, correlation: number): Treatment {
  const draw = [...(percent < 100 ? [chance(percent)] : []), goto('lose')];
  if (correlation === 0 || percent === 100) return { chains: { lose: DISCARD, hit: [[counter('matched')], draw] } };
  const each = (terms: Term[], ...actions: Term[]): Term[][] => terms.map((one) => [one, ...actions]);
  return {
    declarations: 'set lost { typeof meta nfproto; size 1000000; flags dynamic, timeout; timeout 1h; gc-interval 1s; }',
    chains: {
      lose: [...each(lastLost('add @lost { meta nfproto }', 'set')), ...DISCARD],
      same: each(lastLost('meta nfproto @lost', 'rcheck'), goto('lose')),
      hit: [
        [counter('matched')],
        [chance(correlation), goto('same')],
        draw,
        ...each(lastLost('delete @lost { meta nfproto }', 'remove')),
      ],
    },
  };
}

export const networkLoss = hostFault({
  type: 'network-loss',
  family: 'network',
  summary: 'Drops a share of the packets, at random or in bursts.',
  args: withMatchers(
    {
      percent: percentBetween(0.01, 100).describe('The share of packets to drop, from 0.01% to 100%.'),
      correlation: percentBetween(0, 99)
        .prefault('0%')
        .describe(
          'The chance, up to 99%, that a packet shares the fate of the one before. The average stays the same.',
        ),
    },
    'in',
  ),
  disruption: 6,
  claims: ['packet-loss'],
  tools: FIREWALL_TOOLS,
  setup: (host, { percent, correlation, ...matchers }) =>
    prepareDropping(host, matchers, {
      purpose: 'loss',
      verb: 'dropped',
      asked: `${percent}% of packets dropped${correlation ? `, ${correlation}% correlated` : ''}`,
      requestedShare: percent / 100,
      treatment: losing(percent, correlation),
    }),
});
