import { durationBetween, formatDuration, percentBetween, SECOND } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { withMatchers } from './matchers.ts';
import { microseconds, netem, probesFor, reports, shareOfProbes } from './shaping/netem.ts';
import { prepareShaping, SHAPING } from './shaping/shaper.ts';

export const networkReorder = hostFault({
  ...SHAPING,
  type: 'network-reorder',
  summary: 'Lets a share of the packets overtake the others, which are held back.',
  args: withMatchers(
    {
      percent: percentBetween(0.1, 99).describe('The share of packets that go ahead, from 0.1% to 99%.'),
      latency: durationBetween(1, 10 * SECOND)
        .prefault('10ms')
        .describe(
          'How long the others are held, from 1ms to 10s. Only packets closer together than this change places.',
        ),
    },
    'out',
  ),
  disruption: 3,
  setup: (host, { percent, latency, ...matchers }) =>
    prepareShaping(host, matchers, {
      asked: `${percent}% of packets sent ahead by ${formatDuration(latency)}`,
      qdisc: netem(host, latency, `delay ${microseconds(latency)} reorder ${percent}%`),
      isInstalled: (options) => reports(options, 'reorder', percent / 100) && reports(options, 'delay', latency / 1000),
      holdMs: latency,
      probes: probesFor(Math.min(percent, 100 - percent)),
      measure: (_, { early, sent }) => shareOfProbes(early, sent, 'arrived ahead'),
    }),
});
