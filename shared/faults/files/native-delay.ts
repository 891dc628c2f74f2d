import * as z from 'zod';
import { durationBetween, formatDuration, MINUTE } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { requireMatcher } from '../process/match.ts';
import { NATIVE_TOOLS, nativeArgs, prepareNative } from './native/prepare.ts';
import { sleeping } from './native/stub.ts';

export const nativeDelay = hostFault({
  type: 'native-delay',
  family: 'files',
  summary: 'Delays calls to a function in a running C or C++ program, on x86-64. No debugger stays attached.',
  args: z
    .strictObject({
      delay: durationBetween(1, 5 * MINUTE).describe('How long each call waits, from 1ms to 5m.'),
      ...nativeArgs,
    })
    .superRefine(requireMatcher),
  disruption: 6,
  claims: ['tracing'],
  tools: NATIVE_TOOLS,
  processor: 'x86_64',
  setup: (host, args) => prepareNative(host, args, sleeping(args.delay), `delayed by ${formatDuration(args.delay)}`),
});
