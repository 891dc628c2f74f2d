import * as z from 'zod';
import { suggest } from './nearest.ts';
import { Invalid, plain, scalar } from './scalar.ts';

const fold = (word: string): string => plain(word).toLowerCase().replace(/[-_ ]/g, '');

/** One of `values`, in any letter case and with or without hyphens. `aliases` maps other spellings to a value. */
export function choice<const T extends string>(
  values: readonly T[],
  aliases: Record<string, NoInfer<T>> = {},
): z.ZodType<T> {
  const read = (typed: string): T => {
    if (values.includes(typed as T)) return typed as T;
    const word = fold(typed);
    const value =
      values.find((one) => fold(one) === word) ?? Object.entries(aliases).find(([one]) => fold(one) === word)?.[1];
    if (value === undefined) throw new Invalid(`not one of ${values.join(', ')}`, suggest(typed, values));
    return value;
  };
  // Editors complete from `examples`; an `enum` would flag the other letter cases as errors.
  const type = [...values, ...Object.keys(aliases)].some((word) => /^\d+$/.test(word))
    ? ['string', 'number']
    : 'string';
  return scalar(`one of ${values.join(', ')}`, read, { type, examples: [...values] });
}

export const flag = scalar(
  'true or false',
  (typed) => {
    if (/^(true|yes|on|1)$/.test(fold(typed))) return true;
    if (/^(false|no|off|0)$/.test(fold(typed))) return false;
    throw new Invalid('neither true nor false', 'Write true or false.');
  },
  { type: ['boolean', 'string'] },
);

/** Text exactly as typed: not blank, and with no control characters but tabs and line breaks. */
export function textUpTo(maxLength: number): z.ZodType<string> {
  const read = (typed: string): string => {
    if (typed.trim() === '') throw new Invalid('the text is empty', 'Give it a value, or remove the key.');
    if (typed.length > maxLength) throw new Invalid(`longer than ${maxLength} characters`, 'Shorten it.');
    if (/[^\P{Cc}\t\n\r]/u.test(typed)) throw new Invalid('the text holds a control character', 'Remove it.');
    return typed;
  };
  return scalar('some text', read, { type: ['string', 'number', 'boolean'] });
}

export const text = textUpTo(1024);

/** Trimmed text that fits `pattern`. `expected` completes "Write ...". */
export function matching(pattern: RegExp, expected: string): z.ZodType<string> {
  return scalar(expected, (typed) => {
    if (!pattern.test(typed.trim())) throw new Invalid('not in the expected form', `Write ${expected}.`);
    return typed.trim();
  });
}

/** A list, or a single item without the brackets. An issue with that item has index 0 in its path. */
export function listOf<T>(item: z.ZodType<T>, maxItems = 1000): z.ZodType<T[]> {
  const wrap = (input: unknown): unknown => (input === undefined || Array.isArray(input) ? input : [input]);
  return z.preprocess(wrap, z.array(item).max(maxItems).meta({ orOne: true }));
}
