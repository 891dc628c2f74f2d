import { Invalid, scalar, suggest } from '../units/index.ts';
import type { Entry } from './document/entry.ts';

const ID_EXAMPLE = 'up to 64 ASCII letters, digits, -, _ and ., such as orders-latency';

/** Also a Scheduler name, a table key and a file name. */
export const templateId = scalar(ID_EXAMPLE, (typed) => {
  if (!/^[A-Za-z0-9][\w.-]{0,63}$/.test(typed))
    throw new Invalid('not usable as an id', `Write ${ID_EXAMPLE}. Any other text can go under "name".`);
  if (/\.(ya?ml|json)$/i.test(typed))
    throw new Invalid('commands would take this id for a file', 'Drop the extension.');
  return typed;
});

/** A tag value, or the name of something in AWS or in the policy. */
export const name = scalar(
  'a name',
  (typed) => {
    const text = typed.trim();
    if (text === '') throw new Invalid('the name is empty', 'Give it a value.');
    if (text.length > 256) throw new Invalid('longer than 256 characters', 'Shorten it.');
    if (/[\p{Cc}\u200b\ufeff]/u.test(text))
      throw new Invalid('the name holds a line break or an invisible character', 'Type it again.');
    if (/^[“‘].*[”’]$/.test(text))
      throw new Invalid('curly quotes would become part of the name', 'Use straight quotes, or none.');
    return text;
  },
  { type: ['string', 'number', 'boolean'] },
);

export function unknownName(entry: Entry, what: string, known: string[], definedWhere: string): undefined {
  const hint = known.length > 0 ? `${suggest(entry.text ?? '', known)} Or define` : 'Define';
  return entry.fail(`unknown ${what}`, `${hint} it ${definedWhere}.`);
}
