import * as z from 'zod';
import { count, durationBetween, formatDuration, HOUR } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { matchArgs, requireMatcher } from '../process/match.ts';
import { prepareInJvms, times } from './prepare.ts';

export const jvmGc = hostFault({
  type: 'jvm-gc',
  family: 'jvm',
  summary: 'Forces full garbage collections in a running JVM, again and again.',
  args: z
    .strictObject({
      ...matchArgs,
      interval: durationBetween(50, HOUR)
        .prefault('1s')
        .describe('From the end of one collection to the start of the next, 50ms to 1h.'),
      count: count(1, 1e6).optional().describe('Stop after this many collections in each JVM, 1 to 1000000.'),
    })
    .superRefine(requireMatcher),
  disruption: 5,
  claims: [],
  tools: [],
  async setup(host, { interval, count, ...match }, durationMs) {
    return prepareInJvms(host, match, durationMs, {
      asked: `a collection every ${formatDuration(interval)}${count ? `, at most ${times(count)}` : ''}`,
      settings: { action: 'gc', intervalMs: interval, count },
      requiresGc: true,
      measure: ({ fired = 0, totalMicros = 0 }) => ({
        proven: fired > 0,
        measured: `collected ${times(fired)}, for ${formatDuration(Math.round(totalMicros / Math.max(1, fired) / 1000))} on average`,
      }),
      left: () => 'its last collection has not ended',
    });
  },
});
