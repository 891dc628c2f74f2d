import type { RunView } from '../run/run.ts';
import { CHART_CSS, chartFigure } from './chart.ts';
import { type Block, type Cell, contentOf } from './content.ts';
import type { ReportContext } from './links.ts';
import { type Markup, markup } from './markup.ts';

const CSS = `
:root{color-scheme:light dark;--page:#fff;--card:#f5f6f8;--text:#1b2027;--muted:#5d6673;--line:#dde1e7;
--accent:#1a62c9;--fault:#8a4fd8;--good:#14753a;--bad:#c3272b;--warn:#946200}
@media(prefers-color-scheme:dark){:root{--page:#11151b;--card:#1a2029;--text:#e4e8ee;--muted:#98a2b0;--line:#2d3540;
--accent:#6aaaff;--fault:#b48cf5;--good:#58c982;--bad:#ff7d78;--warn:#e6b545}}
body{margin:0 auto;max-width:920px;padding:32px 20px 64px;background:var(--page);color:var(--text);
font:15px/1.5 system-ui,sans-serif;overflow-wrap:break-word}
h1{font-size:26px;line-height:1.25;margin:0 0 6px}h2{font-size:18px;margin:36px 0 8px}
p{margin:6px 0}a{color:var(--accent)}
.muted,dt,th{color:var(--muted)}.good{color:var(--good)}.bad{color:var(--bad)}.warn{color:var(--warn)}
.verdict{margin:20px 0 12px;padding:14px 18px;background:var(--card);border-left:5px solid;border-radius:6px}
.verdict strong{font-size:20px;text-transform:uppercase;letter-spacing:.04em}.verdict p{color:var(--text)}
dl{display:flex;flex-wrap:wrap;gap:12px;margin:0}
dl div{flex:1 1 130px;padding:10px 14px;background:var(--card);border-radius:6px}
dt{font-size:13px}dd{margin:0;font-size:19px;font-weight:600}
.wide{overflow-x:auto}
table{width:100%;margin:8px 0 14px;border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th{font-size:12px;font-weight:600;text-align:left}
th,td{padding:6px 16px 6px 0;border-bottom:1px solid var(--line);vertical-align:top}
td{overflow-wrap:anywhere;min-width:110px}td.short{white-space:nowrap;width:1%;min-width:0}
figure{min-width:620px}${CHART_CSS}`;

const SHORT_CELL = 22;

function textOf(cell: Cell = ''): string {
  return typeof cell === 'string' ? cell : cell.text;
}

function cellHtml(cell: Cell): Markup {
  return typeof cell === 'string' ? markup`${cell}` : markup`<span class="${cell.tone}">${cell.text}</span>`;
}

function tableHtml(head: string[], rows: Cell[][]): Markup {
  const short = head.map((_, at) => at < head.length - 1 && rows.every((row) => textOf(row[at]).length <= SHORT_CELL));
  const cells = (row: Cell[]): Markup[] =>
    row.map((cell, at) => markup`<td${short[at] && markup` class="short"`}>${cellHtml(cell)}</td>`);
  return markup`<div class="wide"><table><tr>${head.map((title) => markup`<th>${title}</th>`)}</tr>
${rows.map((row) => markup`<tr>${cells(row)}</tr>\n`)}</table></div>`;
}

function blockHtml(block: Block): Markup {
  switch (block.kind) {
    case 'text':
      return markup`<p>${block.text}</p>`;
    case 'table':
      return tableHtml(block.head, block.rows);
    case 'chart':
      return markup`<div class="wide">${chartFigure(block.chart)}</div>`;
    case 'links':
      return markup`<ul>${block.links.map(({ text, url }) => markup`<li><a href="${url}">${text}</a></li>`)}</ul>`;
  }
}

/** One page that loads nothing and runs no script. */
export function reportHtml(run: RunView, context: ReportContext): string {
  const { title, description, verdict, measures, sections } = contentOf(run, context);
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}: ${verdict.text}</title><style>${{ source: CSS }}</style></head><body>
<h1>${title}</h1><p class="muted">${description}</p>
<div class="verdict ${verdict.tone}"><strong>${verdict.text}</strong><p>${verdict.reason}</p></div>
<dl>${measures.map(([name, value]) => markup`<div><dt>${name}</dt><dd>${cellHtml(value)}</dd></div>`)}</dl>
${sections.map((section) => markup`<h2>${section.title}</h2>\n${section.blocks.map(blockHtml)}\n`)}</body></html>
`.source;
}
