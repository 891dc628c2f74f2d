import * as z from 'zod';
import { complain, durationBetween, formatDuration, MINUTE } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { requestArgs } from './arguments.ts';
import { httpFamily, prepareHttpFault } from './prepare.ts';

export const httpDelay = hostFault({
  ...httpFamily,
  type: 'http-delay',
  summary: 'Holds HTTP requests back before the server gets them.',
  args: z
    .strictObject({
      ...requestArgs,
      delay: durationBetween(1, 10 * MINUTE).describe('How long each request is held: 1ms to 10m.'),
      jitter: durationBetween(0, 10 * MINUTE)
        .optional()
        .describe('Each delay is longer or shorter by up to this, at random. At most `delay`, and none by default.'),
    })
    .superRefine(({ delay, jitter = 0 }, context) => {
      if (jitter > delay) complain(context, 'more than the delay', `Use ${formatDuration(delay)} or less.`, ['jitter']);
    }),
  disruption: 4,
  setup(host, args) {
    const { delay: delayMs, jitter: jitterMs = 0 } = args;
    return prepareHttpFault(
      host,
      args,
      { kind: 'delay', delayMs, jitterMs },
      `delayed by ${formatDuration(delayMs)}${jitterMs ? ` ± ${formatDuration(jitterMs)}` : ''}`,
      ({ changed, delays, delayedMs }) => {
        if (delays > 0) return `delayed by ${formatDuration(Math.round(delayedMs / delays))} on average`;
        return changed > 0 ? 'delayed and still held' : 'delayed';
      },
    );
  },
});
