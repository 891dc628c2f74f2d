import type { RunView } from '../run/run.ts';
import type { Chart } from './chart.ts';
import { type Block, type Cell, contentOf } from './content.ts';
import type { ReportContext } from './links.ts';
import { sparkline } from './sparkline.ts';
import { shortNumber } from './words.ts';

/** One line of text that no Markdown reader takes for markup or a link. */
function plain(cell: Cell): string {
  return (typeof cell === 'string' ? cell : cell.text)
    .replace(/[\p{Cc}\s]+/gu, ' ')
    .trim()
    .replace(/[\\`*_[\]<>|~&#$@]|:(?=\/\/)|(?<=www)\.|^[-+=](?!\d)|(?<=^\d+)[.)](?= |$)/gi, '\\$&');
}

function table(head: string[], rows: Cell[][]): string {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  return [line(head), line(head.map(() => '---')), ...rows.map((row) => line(row.map(plain)))].join('\n');
}

function chartRow({ name, points, rules }: Chart): Cell[] {
  const values = points.map(([, value]) => value);
  const range =
    values.length > 0 ? `${shortNumber(Math.min(...values))} to ${shortNumber(Math.max(...values))}` : 'no data';
  return [name, sparkline(values), range, rules.map(({ kind, value }) => `${kind} ${shortNumber(value)}`).join(', ')];
}

function paragraphs(blocks: Block[]): string[] {
  const charts = blocks.flatMap((block) => (block.kind === 'chart' ? [chartRow(block.chart)] : []));
  const rest = blocks.flatMap((block) => {
    if (block.kind === 'text') return [plain(block.text)];
    if (block.kind === 'table') return [table(block.head, block.rows)];
    return block.kind === 'links'
      ? [block.links.map(({ text, url }) => `- [${plain(text)}](<${url}>)`).join('\n')]
      : [];
  });
  return charts.length > 0 ? [table(['Metric', 'Over the run', 'Range', 'In force'], charts), ...rest] : rest;
}

/** The same content as the HTML page, with sparklines in place of charts. */
export function reportMarkdown(run: RunView, context: ReportContext): string {
  const { title, description, verdict, measures, sections } = contentOf(run, context);
  const parts = [
    `# ${plain(title)}`,
    plain(description),
    `**${verdict.text.toUpperCase()}**: ${plain(verdict.reason)}`,
    measures.map(([name, value]) => `- ${name}: ${plain(value)}`).join('\n'),
    ...sections.flatMap((section) => [`## ${plain(section.title)}`, ...paragraphs(section.blocks)]),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}
