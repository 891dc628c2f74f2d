import * as z from 'zod';
import { complain, durationBetween, formatDuration, HOUR } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { callArgs, checkCalls, prepareCalls } from './calls.ts';

export const jvmDelay = hostFault({
  type: 'jvm-delay',
  family: 'jvm',
  summary: 'Delays a method of a running JVM, or its JDBC, servlet, Jedis or Dubbo calls.',
  args: z
    .strictObject({
      ...callArgs,
      delay: durationBetween(1, HOUR).describe('How long a call waits before it runs, 1ms to 1h.'),
      jitter: durationBetween(0, HOUR)
        .prefault('0ms')
        .describe('Each wait is up to this much shorter or longer, 0ms to the delay.'),
    })
    .superRefine((args, context) => {
      checkCalls(args, context);
      if (args.jitter > args.delay) {
        complain(context, 'the jitter is above the delay', `Use ${formatDuration(args.delay)} or less.`, ['jitter']);
      }
    }),
  disruption: 5,
  claims: [],
  tools: [],
  async setup(host, { delay, jitter, ...calls }, durationMs) {
    return prepareCalls(host, calls, durationMs, {
      asked: `a delay of ${formatDuration(delay)}${jitter > 0 ? ` ± ${formatDuration(jitter)}` : ''}`,
      settings: { action: 'delay', delayMs: delay, jitterMs: jitter },
      detail: ({ delays = 0, totalMicros = 0 }) =>
        delays > 0
          ? `, a delay of ${formatDuration(Math.round(totalMicros / delays / 1000))} on average`
          : ', still waiting',
    });
  },
});
