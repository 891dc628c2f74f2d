import * as z from 'zod';
import { durationBetween, formatDuration, MINUTE } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { requireMatcher } from '../process/match.ts';
import { ioArgs, prepareTampering } from './strace.ts';

export const ioDelay = hostFault({
  type: 'io-delay',
  family: 'files',
  summary:
    "Delays the matching processes' calls on a file or folder. strace also slows their other system calls a little.",
  args: z
    .strictObject({
      delay: durationBetween(1, 5 * MINUTE).describe('How long each call waits, from 1ms to 5m.'),
      ...ioArgs,
    })
    .superRefine(requireMatcher),
  disruption: 5,
  claims: ['tracing'],
  tools: ['strace', 'find'],
  setup: (host, args, durationMs) =>
    prepareTampering(host, args, durationMs, {
      action: `delay_enter=${Math.round(args.delay * 1000)}`,
      asked: `delayed by ${formatDuration(args.delay)}`,
      done: (averageTime) => `delayed, taking ${averageTime}`,
    }),
});
