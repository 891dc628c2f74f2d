import * as z from 'zod';
import { text } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { callArgs, checkCalls, className, prepareCalls } from './calls.ts';

export const jvmException = hostFault({
  type: 'jvm-exception',
  family: 'jvm',
  summary: 'Makes a method of a running JVM, or its JDBC, servlet, Jedis or Dubbo calls, throw an exception.',
  args: z
    .strictObject({
      ...callArgs,
      exception: className
        .optional()
        .describe("Unchecked, or declared by the method. By default the preset's own, or java.lang.RuntimeException."),
      message: text.prefault('Injected by Squall').describe("The exception's message, up to 1024 characters."),
    })
    .superRefine(checkCalls),
  disruption: 6,
  claims: [],
  tools: [],
  async setup(host, { exception, message, ...calls }, durationMs) {
    const settings = { action: 'throw', exception, message };
    return prepareCalls(host, calls, durationMs, { asked: exception ?? 'an exception', settings });
  },
});
