import stringWidth from 'string-width';
import { render, style } from './output.ts';

/** Lines of aligned columns. The last column is not padded, so it may be long. */
export function columns(rows: string[][], indent = ''): string[] {
  const cells = rows.map((row) =>
    row.map((cell) => {
      const text = cell.replace(/\r?\n|\t/g, ' ');
      return { text, width: stringWidth(render(text, false)) };
    }),
  );
  const widths: number[] = [];
  for (const row of cells) {
    for (const [at, { width }] of row.slice(0, -1).entries()) widths[at] = Math.max(widths[at] ?? 0, width);
  }
  return cells.map((row) => {
    const padded = row.map(({ text, width }, at) => text + ' '.repeat(Math.max(0, (widths[at] ?? 0) - width)));
    return (indent + padded.join('  ')).trimEnd();
  });
}

/** No lines at all when there are no rows. */
export function table(head: string[], rows: string[][], indent = ''): string[] {
  if (rows.length === 0) return [];
  return columns([head.map((title) => style.dim(title.toUpperCase())), ...rows], indent);
}

/** A titled, indented block after a blank line. */
export function section(title: string, lines: string[]): string[] {
  if (lines.length === 0) return ['', `${style.bold(`${title}:`)} none`];
  return ['', style.bold(title), ...lines.map((line) => `  ${line}`)];
}
