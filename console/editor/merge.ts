import { diff3Merge } from 'node-diff3';
import type { TemplateSource } from '../../shared/api/routes.ts';

export type Piece = { lines: string[] } | { mine: string[]; theirs: string[] };

/** Two edits of one text. What only one of them changed is taken, and lines that both changed are left to choose. */
export function mergeEdits(base: string, mine: string, theirs: string): Piece[] {
  const lines = (text: string): string[] => text.split(/\r?\n/);
  return diff3Merge(lines(mine), lines(base), lines(theirs), { excludeFalseConflicts: true }).map(({ ok, conflict }) =>
    conflict ? { mine: conflict.a, theirs: conflict.b } : { lines: ok ?? [] },
  );
}

export type Content = Pick<TemplateSource, 'text' | 'vars'>;

/** No template has such a line, which is not YAML. */
const VAR_LINE = /^--var ("[^"]*"): ("[^\n]*")\n/gm;

/** One text, so that a change to a `--var` is shown and merged like any other. */
export function toLines({ text, vars }: Content): string {
  const lines = Object.entries(vars).map((pair) => `--var ${pair.map((one) => JSON.stringify(one)).join(': ')}\n`);
  return lines.sort().join('') + text;
}

export function fromLines(lines: string): Content {
  const pairs = [...lines.matchAll(VAR_LINE)].map((match) => match.slice(1).map((one) => JSON.parse(one)));
  return { text: lines.replace(VAR_LINE, ''), vars: Object.fromEntries(pairs) };
}

export type Choice = 'mine' | 'theirs' | 'both';

export function mergedText(pieces: Piece[], choose: (at: number) => Choice): string {
  return pieces
    .flatMap((piece, at) => {
      if ('lines' in piece) return piece.lines;
      const choice = choose(at);
      return choice === 'both' ? [...piece.theirs, ...piece.mine] : piece[choice];
    })
    .join('\n');
}
