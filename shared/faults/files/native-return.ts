import * as z from 'zod';
import { Invalid, plain, scalar } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { requireMatcher } from '../process/match.ts';
import { NATIVE_TOOLS, nativeArgs, prepareNative } from './native/prepare.ts';
import { returning } from './native/stub.ts';

const EXAMPLE = 'a whole number such as -1 or 0x10, true, false, nullptr or void';
const WORDS = new Map(Object.entries({ true: '1', false: '0', null: '0', nullptr: '0', void: 'void' }));

/** Gives decimal text, because JSON has no 64-bit integers. */
function readValue(typed: string): string {
  const word = plain(typed).toLowerCase();
  const known = WORDS.get(word);
  if (known) return known;
  const [, sign, digits] = /^([+-]?)(0|[1-9]\d{0,30}|0x[\da-f]{1,30})$/.exec(word) ?? [];
  if (!digits) throw new Invalid('not a value that fits a register', `Write ${EXAMPLE}.`);
  const value = sign === '-' ? -BigInt(digits) : BigInt(digits);
  if (value < -(2n ** 63n) || value >= 2n ** 64n) throw new Invalid('more than 64 bits', 'Use a smaller number.');
  return String(value);
}

export const nativeReturn = hostFault({
  type: 'native-return',
  family: 'files',
  summary:
    'Makes a function in a running C or C++ program return a value without running, on x86-64. No debugger stays attached.',
  args: z
    .strictObject({
      value: scalar(EXAMPLE, readValue, { type: ['string', 'number', 'boolean'] }).describe(
        'An integer of up to 64 bits, true, false, nullptr or void. The function must not return a float or an object.',
      ),
      ...nativeArgs,
    })
    .superRefine(requireMatcher),
  disruption: 7,
  claims: ['tracing'],
  tools: NATIVE_TOOLS,
  processor: 'x86_64',
  setup: (host, { value, ...args }) =>
    value === 'void'
      ? prepareNative(host, args, returning(value), 'skipped')
      : prepareNative(host, args, returning(BigInt(value)), `returned ${value}`),
});
