/** POSIX shell text in which every value is quoted. Only `sh` makes one. */
export interface Shell {
  readonly script: string;
}

type Word = string | number;

export function quote(word: Word): string {
  const text = String(word);
  if (text.includes('\0')) throw new Error('A shell word cannot hold a NUL character.');
  return /^[\w/.:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/**
 * Each value becomes one literal word, a list one word an item, and another `Shell` is pasted as it is.
 * Never put a value inside quotes of your own.
 */
export function sh(parts: TemplateStringsArray, ...values: (Word | Word[] | Shell)[]): Shell {
  const paste = (value: Word | Word[] | Shell | undefined): string => {
    if (value === undefined) return '';
    if (Array.isArray(value)) return value.map(quote).join(' ');
    return typeof value === 'object' ? value.script : quote(value);
  };
  return { script: parts.map((part, index) => part + paste(values[index])).join('') };
}
