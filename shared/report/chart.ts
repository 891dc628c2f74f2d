import type { Span } from '../checks/result.ts';
import type { Point } from '../ports/metrics.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../units/duration.ts';
import { type Markup, markup } from './markup.ts';
import { clockTime, shortNumber } from './words.ts';

export interface Chart {
  name: string;
  span: Span;
  periodMs: number;
  points: Point[];
  /** The same metric on untouched hosts. */
  control: Point[];
  rules: { kind: 'limit' | 'afterwards' | 'baseline'; value: number }[];
  bands: (Span & { kind: 'before' | 'fault' | 'observed' | 'blip' | 'breach' })[];
}

const [LEFT, TOP] = [48, 20];
const REPORT_SIZE = { width: 880, height: 210 };
/** Room for a rule's label, and for a time on the axis. */
const [LABEL_WIDTH, TICK_WIDTH] = [104, 80];
const STRIP = 8;
const LABEL_HEIGHT = 13;
const TIME_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * SECOND, count * MINUTE]),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
].sort((a, b) => a - b);

/** A page that shows charts includes this, and sets the colours that it names. */
export const CHART_CSS = `
figure{margin:14px 0 22px;break-inside:avoid}
figcaption{display:flex;flex-wrap:wrap;gap:2px 14px;align-items:baseline}figcaption b{margin-right:auto}
.key{font-size:12px;color:var(--muted)}.key::before{content:"";display:inline-block;width:10px;height:10px;
margin-right:5px;border-radius:2px;background:var(--muted)}
.key.before::before{opacity:.25}.key.fault::before,.key.observed::before{background:var(--fault);opacity:.4}
.key.blip::before{background:var(--warn)}.key.breach::before{background:var(--bad)}
.key.control::before{height:2px;vertical-align:middle}
.chart{display:block;width:100%;font-size:11px}
.chart text{fill:var(--muted)}
.chart .grid{stroke:var(--line)}
.chart .before{fill:var(--muted);opacity:.1}
.chart .fault,.chart .observed{fill:var(--fault);opacity:.18}
.chart .blip{fill:var(--warn)}
.chart .breach{fill:var(--bad)}
.chart .limit,.chart .afterwards{stroke:var(--bad);stroke-dasharray:6 4}
.chart .afterwards{stroke-dasharray:2 4}
.chart .baseline{stroke:var(--muted);stroke-dasharray:2 3}
.chart .values,.chart .control{fill:none;stroke:var(--accent);stroke-width:2;stroke-linejoin:round;stroke-linecap:round}
.chart .control{stroke:var(--muted);stroke-width:1.5}
.chart .dot{fill:var(--accent)}`;

const KEYS = {
  before: 'baseline period',
  fault: 'fault',
  observed: 'observed, no fault',
  blip: 'tolerated blip',
  breach: 'breach',
  control: 'untouched hosts',
};

type Size = typeof REPORT_SIZE;
/** A narrow chart has no margin for its rules' labels, which then stand on their lines. */
type Edges = { right: number; bottom: number; narrow: boolean };
type Scale = (value: number) => number;

function scale(from: number, to: number, start: number, end: number): Scale {
  return (value) => Number((start + ((value - from) / (to - from || 1)) * (end - start)).toFixed(1));
}

function multiples(step: number, first: number, last: number): number[] {
  return Array.from({ length: Math.max(0, last - first + 1) }, (_, at) => (first + at) * step);
}

/** Round numbers that cover zero and every value. */
function valueTicks(values: number[]): number[] {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  if (high - low < 1e-12) return [0, 0.5, 1];
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return multiples(step, Math.floor(low / step), Math.ceil(high / step));
}

function timeTicks({ from, to }: Span, most: number): number[] {
  const step = TIME_STEPS.find((one) => (to - from) / one <= most) ?? DAY * Math.ceil((to - from) / DAY / most);
  return multiples(step, Math.ceil(from / step), Math.floor(to / step));
}

/** The line breaks where data is missing. Long series come thinned, so their usual spacing counts too. */
function path(points: Point[], periodMs: number, x: Scale, y: Scale): string {
  const gaps = points.map(([at], index) => at - (points[index - 1]?.[0] ?? Number.NEGATIVE_INFINITY));
  const usual = gaps.toSorted((a, b) => a - b)[Math.floor((gaps.length - 1) / 2)] ?? 0;
  const widest = usual > periodMs && points.length > 100 ? 4 * usual : 1.5 * periodMs;
  const moves = points.map(([at, value], index) => {
    const place = `${x(at + periodMs / 2)} ${y(value)}`;
    return (gaps[index] ?? 0) > widest ? `M${place}h0` : `L${place}`;
  });
  return moves.join('');
}

function bandOf({ kind, from, to }: Chart['bands'][number], x: Scale, edges: Edges): Markup {
  const [left, right] = [Math.max(LEFT, x(from)), Math.min(edges.right, x(to))];
  const [top, height] = kind === 'blip' || kind === 'breach' ? [TOP - STRIP - 3, STRIP] : [TOP, edges.bottom - TOP];
  const width = Math.max(2, right - left).toFixed(1);
  return right < left
    ? markup``
    : markup`<rect class="${kind}" x="${left}" y="${top}" width="${width}" height="${height}"><title>${kind}: ${clockTime(from)} to ${clockTime(to)}</title></rect>`;
}

function rulesOf(rules: Chart['rules'], y: Scale, { right, narrow }: Edges): Markup[] {
  let labelY = Number.POSITIVE_INFINITY;
  return rules
    .toSorted((a, b) => a.value - b.value)
    .map(({ kind, value }) => {
      labelY = Math.min(y(value) + (narrow ? -4 : 4), labelY - LABEL_HEIGHT);
      return markup`<path class="${kind}" d="M${LEFT} ${y(value)}H${right}"/><text x="${(narrow ? LEFT : right) + 6}" y="${labelY}">${kind} ${shortNumber(value)}</text>`;
    });
}

/** One metric as an inline SVG. Each point stands in the middle of its period. */
export function chartSvg(
  { name, span, periodMs, points, control, rules, bands }: Chart,
  { width, height }: Size = REPORT_SIZE,
): Markup {
  const narrow = width < 5 * LABEL_WIDTH;
  const edges = { right: width - (narrow ? 22 : LABEL_WIDTH), bottom: height - 26, narrow };
  const { right, bottom } = edges;
  const ticks = valueTicks([...[...points, ...control].map(([, value]) => value), ...rules.map(({ value }) => value)]);
  const x = scale(span.from, span.to, LEFT, right);
  const y = scale(ticks[0] ?? 0, ticks.at(-1) ?? 1, bottom, TOP);
  const dots = points.map(
    ([at, value]) =>
      markup`<circle class="dot" cx="${x(at + periodMs / 2)}" cy="${y(value)}" r="${points.length > 120 ? 1 : 2.5}"><title>${clockTime(at)}: ${shortNumber(value)}</title></circle>`,
  );
  return markup`<svg class="chart" viewBox="0 0 ${width} ${height}" role="img" aria-label="${name} over time">
${bands.map((band) => bandOf(band, x, edges))}
${ticks.map((value) => markup`<path class="grid" d="M${LEFT} ${y(value)}H${right}"/><text x="${LEFT - 8}" y="${y(value) + 4}" text-anchor="end">${shortNumber(value)}</text>`)}
${timeTicks(span, Math.max(2, (right - LEFT) / TICK_WIDTH)).map((at) => markup`<path class="grid" d="M${x(at)} ${bottom}v5"/><text x="${x(at)}" y="${bottom + 18}" text-anchor="middle">${clockTime(at)}</text>`)}
${rulesOf(rules, y, edges)}
<path class="control" d="${path(control, periodMs, x, y)}"/><path class="values" d="${path(points, periodMs, x, y)}"/>${dots}
${points.length === 0 && markup`<text x="${(LEFT + right) / 2}" y="${(TOP + bottom) / 2}" text-anchor="middle">no data</text>`}
</svg>`;
}

/** The chart with its name and its key. */
export function chartFigure(chart: Chart, size?: Size): Markup {
  const kinds = new Set<keyof typeof KEYS>(chart.bands.map(({ kind }) => kind));
  if (chart.control.length > 0) kinds.add('control');
  const keys = [...kinds].map((kind) => markup`<span class="key ${kind}">${KEYS[kind]}</span>`);
  return markup`<figure><figcaption><b>${chart.name}</b>${keys}</figcaption>${chartSvg(chart, size)}</figure>`;
}
