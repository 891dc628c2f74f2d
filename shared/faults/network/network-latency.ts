import { durationBetween, formatDuration, MINUTE, percentBetween } from '../../units/index.ts';
import { hostFault, Refusal } from '../fault.ts';
import { formatDelay, prepareUserSpaceDelay } from './delay/user-space-delay.ts';
import { FIREWALL_TOOLS } from './firewall/firewall.ts';
import { withMatchers } from './matchers.ts';
import { microseconds, netem, probesFor, reports, shareOfProbes } from './shaping/netem.ts';
import { prepareShaping, SHAPING, type Shaping } from './shaping/shaper.ts';

export const networkLatency = hostFault({
  ...SHAPING,
  type: 'network-latency',
  tools: FIREWALL_TOOLS,
  summary: 'Delays packets.',
  args: withMatchers(
    {
      latency: durationBetween(1, MINUTE).describe('How long each packet is held, from 1ms to 1m.'),
      // The kernel keeps jitter in 32 bits of nanoseconds.
      jitter: durationBetween(0, 2000)
        .prefault('0ms')
        .describe('Each delay varies evenly by up to this much either way, at most 2s. Packets may then overtake.'),
      duplicate: percentBetween(0.1, 100)
        .optional()
        .describe('Also delivers this share of the packets twice, from 0.1% to 100%.'),
      corrupt: percentBetween(0.1, 90)
        .optional()
        .describe('Also flips one bit in this share of the packets, from 0.1% to 90%.'),
    },
    'out',
  ),
  disruption: 5,
  async setup(host, { latency, jitter, duplicate, corrupt, ...matchers }) {
    const extras = [
      { effect: 'duplicate', verb: 'duplicated', percent: duplicate ?? 0 },
      { effect: 'corrupt', verb: 'corrupted', percent: corrupt ?? 0 },
    ].filter(({ percent }) => percent > 0);
    const delay = `${formatDuration(latency)}${jitter ? ` ± ${formatDuration(jitter)}` : ''} of delay`;
    const words = [
      `delay ${microseconds(latency)} ${microseconds(jitter)}`,
      ...extras.map(({ effect, percent }) => `${effect} ${percent}%`),
    ];
    const shaping: Shaping = {
      asked: [delay, ...extras.map(({ percent, verb }) => `${percent}% of packets ${verb}`)].join(', '),
      qdisc: netem(host, latency + jitter, words.join(' ')),
      isInstalled: (options) =>
        reports(options, 'delay', latency / 1000) &&
        reports(options, 'delay', jitter / 1000, 'jitter') &&
        extras.every(({ effect, percent }) => reports(options, effect, percent / 100)),
      holdMs: latency + jitter,
      probes: Math.max(50, ...extras.map(({ percent }) => probesFor(percent))),
      measure(_, { sent, arrived, duplicates, delayMs, shortestMs, longestMs }) {
        const parts = [
          {
            proven: arrived > 0 && delayMs >= Math.max(0.9 * latency - jitter / 3, latency / 4),
            measured: `${formatDelay(delayMs)} of delay (${formatDelay(shortestMs)} to ${formatDelay(longestMs)} over ${arrived} probes)`,
          },
          ...extras.map(({ effect, verb }) =>
            shareOfProbes(effect === 'duplicate' ? duplicates : sent - arrived, sent, verb),
          ),
        ];
        return {
          proven: parts.every(({ proven }) => proven),
          measured: parts.map(({ measured }) => measured).join(', '),
        };
      },
    };
    // netem comes first, because it queues in the kernel and so takes any packet rate.
    let netemRefusal = 'This host has no tc. Install iproute2 or iproute-tc.';
    try {
      if (host.has('tc')) return await prepareShaping(host, matchers, shaping);
    } catch (error) {
      if (!(error instanceof Refusal) || error.code !== 'unsupported') throw error;
      netemRefusal = error.message;
    }
    const effects = {
      latencyMs: latency,
      jitterMs: jitter,
      duplicatePercent: duplicate ?? 0,
      corruptPercent: corrupt ?? 0,
    };
    return prepareUserSpaceDelay(host, matchers, effects, shaping.asked).catch((error: unknown) => {
      if (!(error instanceof Refusal) || !error.message.includes("the fault's rules")) throw error;
      throw new Refusal(error.code, `${netemRefusal} A delay without netem needs NFQUEUE. ${error.message}`);
    });
  },
});
