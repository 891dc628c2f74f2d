let json = false;

export function setJson(on: boolean): void {
  json = on;
}

/** Whether `--json` was given. Stdout then carries one JSON value and nothing else. */
export function isJson(): boolean {
  return json;
}

// A style is a mark that no outside text can guess. `render` turns marks into colours and disarms every other control.
const KEY = Math.random().toString(36).slice(2);
const MARK = new RegExp(`\uFDD0${KEY}:(\\d+);`, 'g');
const CONTROL = /(?![\n\t])[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu;

function styler(open: number, close: number): (text: string) => string {
  return (text) => `\uFDD0${KEY}:${open};${text}\uFDD0${KEY}:${close};`;
}

/** Styled text must go out through `print`, `note` or `emit`. */
export const style = {
  bold: styler(1, 22),
  dim: styler(2, 22),
  red: styler(31, 39),
  green: styler(32, 39),
  yellow: styler(33, 39),
  cyan: styler(36, 39),
};

function spellOut(control: string): string {
  return `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Text that is safe on a terminal, whoever wrote it. */
export function render(text: string, coloured: boolean): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(CONTROL, spellOut)
    .replace(MARK, coloured ? '\u001B[$1m' : '');
}

export function hasColour(stream: NodeJS.WriteStream): boolean {
  if (process.env.NO_COLOR) return false;
  if (process.env.FORCE_COLOR !== undefined) return !['0', 'false'].includes(process.env.FORCE_COLOR);
  return stream.isTTY === true && process.env.TERM !== 'dumb';
}

/** A line for people: on stdout, or on stderr under `--json`. */
export function print(text = ''): void {
  if (json) note(text);
  else process.stdout.write(`${render(text, hasColour(process.stdout))}\n`);
}

/** A line on stderr. */
export function note(text: string): void {
  process.stderr.write(`${render(text, hasColour(process.stderr))}\n`);
}

/** JSON that is also safe on a terminal: `JSON.stringify` leaves C1 controls and direction overrides as they are. */
export function toJson(value: unknown, indent = 0): string {
  return JSON.stringify(value, null, indent).replace(CONTROL, spellOut);
}

/** A command's result: `value` under `--json`, and otherwise the words. */
export function emit(value: unknown, words: () => string | string[]): void {
  if (json) {
    process.stdout.write(`${toJson(value, 2)}\n`);
    return;
  }
  const lines = [words()].flat();
  if (lines.length > 0) print(lines.join('\n'));
}
