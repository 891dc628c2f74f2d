import type { Flaw } from './tree.ts';

/** What people type that YAML reads as something else. The first group is the text at fault. */
const TRAPS: [RegExp, string, (text: string) => string][] = [
  [/\bcron: +([*@].*?) *(?:, +[\w-]+:.*|[}#].*)?$/d, 'YAML cannot start a bare value with * or @', quote],
  [/\boperator: +(>=|>(?= *[,}]))/d, 'YAML reads a bare > as the start of a text block', quote],
  [
    /(?<!\$)[[{](?:.*?[ ,[])?([^\s"',[{]*\$\{[^}]*\}[^\s,\]}]*)/d,
    'inside { } or [ ], YAML reads the braces of ${...} as its own',
    quote,
  ],
  [/^ *(\/[/*])/d, 'neither YAML nor JSON has this kind of comment', () => 'Remove it, or start it with #.'],
  [/^ *(\t)/d, 'YAML cannot be indented with tabs', () => 'Indent with spaces.'],
  [/^[ -]*(\u3000)/d, 'the line is indented with a full-width space', () => 'Indent with ordinary spaces.'],
  [/^[ -]*[\w-]+(：)/d, 'the colon is a full-width one', () => 'Type an ordinary colon and a space.'],
  [/^[ -]*([\w-]+:[^\s/]\S*)/d, 'the colon has no space after it', (text) => `Write ${text.replace(':', ': ')}.`],
  [/^[ -]*[\w-]+: +([^\s"'[{#&][^#]*: .*)$/d, 'YAML reads ": " inside a bare value as another key', quote],
];

function quote(text: string): string {
  return `Put it in quotes: ${JSON.stringify(text)}.`;
}

/** The trap on the line that holds `offset`, if there is one. */
export function trapAt(text: string, offset: number): (Flaw & { value: string; lacksQuotes: boolean }) | undefined {
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  const [line = ''] = text.slice(start, start + 400).split(/\r?\n/);
  const unquoted = line.replace(/(?<=[ [{,]["'])[^"']*(?=["'](?:[ \]},]|$))/g, (inside) => '_'.repeat(inside.length));
  for (const [pattern, message, remedy] of TRAPS) {
    const span = pattern.exec(unquoted)?.indices?.[1];
    if (!span) continue;
    const value = line.slice(...span);
    return { offset: start + span[0], value, message, remedy: remedy(value), lacksQuotes: remedy === quote };
  }
  return undefined;
}
