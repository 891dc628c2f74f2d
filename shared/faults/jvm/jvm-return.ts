import * as z from 'zod';
import { scalar, within } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { checkCalls, methodArgs, prepareCalls } from './calls.ts';

const LONGEST_VALUE = 1024;

/** Unlike other text it may be empty, and YAML's own null means Java's. */
const value = z.preprocess(
  (input) => (input === null ? 'null' : input),
  scalar(
    'a value such as 0, false or null',
    (typed) => {
      within(typed.length, 0, LONGEST_VALUE, (length) => `${length} characters`);
      return typed;
    },
    { type: ['string', 'number', 'boolean', 'null'] },
  ),
);

export const jvmReturn = hostFault({
  type: 'jvm-return',
  family: 'jvm',
  summary: 'Makes a method of a running JVM return a given value at once, without running.',
  args: z
    .strictObject({
      ...methodArgs,
      value: value
        .optional()
        .describe(
          'Read as the return type: text, a number, true or false, an enum constant, empty for an Optional, or null. Leave it out for a void method.',
        ),
    })
    .superRefine(checkCalls),
  disruption: 6,
  claims: [],
  tools: [],
  async setup(host, { value, ...calls }, durationMs) {
    const asked = value === undefined ? 'an early return' : `a return of ${JSON.stringify(value)}`;
    return prepareCalls(host, calls, durationMs, { asked, settings: { action: 'return', value } });
  },
});
