import { parse } from 'csv-parse/sync';
import { median } from 'simple-statistics';
import type { Point } from '../ports/metrics.ts';
import type { Metric } from '../template/template.ts';
import { parseNumber } from '../units/numbers.ts';
import { Invalid, plain } from '../units/scalar.ts';
import type { History } from './backtest.ts';
import { withMissing } from './periods.ts';
import { type DateOrder, looksLikeTime, needsOrder, readTime } from './series-times.ts';

const DELIMITERS = ['\t', ';', ',', '|'];
const NO_VALUE = /^(|-+|n\/?a|#n\/a|nan|null|none)$/i;
/** A comment, a Markdown fence or a spreadsheet's footer. */
const ASIDE = /^(#|```|(grand )?(total|sum|average|mean):?$)/i;
const TIME_HEADING = /^(time ?stamp|time|date ?time|date)\b/i;
const MAX_PERIODS = 1_000_000;
const LAYOUT = 'Write one "timestamp,value" a line, such as 2027-01-31T03:00:00Z,0.25.';

interface Row {
  line: number;
  cells: string[];
}

interface Cell {
  line: number;
  text: string;
}

function badCell({ line, text }: Cell, message: string, remedy: string): Invalid {
  return new Invalid(`line ${line}: ${JSON.stringify(text.slice(0, 60))}: ${message}`, remedy);
}

function rowsOf(text: string, delimiter: string, limit?: number): Row[] {
  const options = { delimiter, to: limit, info: true, relax_column_count: true, relax_quotes: true, ltrim: true };
  const records = parse(text, { ...options, record_delimiter: ['\r\n', '\n', '\r'], skip_empty_lines: true });
  return (records as unknown as { info: { lines: number }; record: string[] }[])
    .map(({ info, record }) => ({ line: info.lines, cells: record.map(plain) }))
    .filter(({ cells }) => cells.some(Boolean) && !ASIDE.test(cells[0] ?? ''));
}

function isData({ cells }: Row): boolean {
  return cells.length > 1 && cells.some(looksLikeTime);
}

/** With no times, the delimiter is unknown too, so a first cell may be a whole line. */
function noTimes(rows: Row[]): Invalid {
  for (const { line, cells } of rows) {
    const [text] = /^[3-6]\d{4}(\.\d+)?(?!\d)/.exec(cells[0] ?? '') ?? [];
    const remedy = 'Format the column as a date and time before you export it.';
    if (text) return badCell({ line, text }, "a spreadsheet's day number, not a time", remedy);
  }
  return new Invalid('no line has both a date and time, and a value', LAYOUT);
}

/** The rows of the table, and the heading above them. Titles and notes may come before that. */
function readTable(text: string): { heading: string[]; rows: Row[] } {
  const dataRows = (delimiter: string): number => {
    try {
      return rowsOf(text, delimiter, 100).filter(isData).length;
    } catch {
      return 0;
    }
  };
  const delimiter = DELIMITERS.toSorted((a, b) => dataRows(b) - dataRows(a))[0] as string;
  let all: Row[];
  try {
    all = rowsOf(text, delimiter);
  } catch (error) {
    throw new Invalid((error as Error).message.slice(0, 200), LAYOUT);
  }
  // A note such as "Exported,2027-01-31" holds a time too, but has the heading below it.
  const named = all.slice(0, 100).findIndex(({ cells }) => cells.length > 1 && cells.some((c) => /^value$/i.test(c)));
  const first = all.findIndex((row, index) => index > named && (isData(row) || /^\d{4}-\d/.test(row.cells[0] ?? '')));
  if (first < 0) throw noTimes(all);
  const heading = all[named >= 0 ? named : first - 1]?.cells ?? [];
  return { heading, rows: all.slice(first).filter(({ cells }) => cells.join() !== heading.join()) };
}

function readColumns(text: string, name: string): { times: Cell[]; values: Cell[] } {
  const { heading, rows } = readTable(text);
  const sample = rows.slice(0, 1000);
  const headed = heading.findIndex((title) => TIME_HEADING.test(title));
  const time = headed >= 0 ? headed : Math.max(0, (sample[0] as Row).cells.findIndex(looksLikeTime));
  const width = Math.max(heading.length, (sample[0] as Row).cells.length);
  const others = Array.from({ length: width }, (_, column) => column).filter((column) => column !== time);
  const titled = others.filter((column) =>
    ['value', name.toLowerCase()].includes(heading[column]?.toLowerCase() ?? ''),
  );
  const numeric = others.filter((column) => sample.some(({ cells }) => /^[+-]?[.,]?\d/.test(cells[column] ?? '')));
  const [value, rival] = titled.length > 0 ? titled : numeric;
  if (value === undefined) throw new Invalid('no column holds numbers', LAYOUT);
  if (rival !== undefined) {
    throw new Invalid('several columns hold numbers', `Head the one to be read "value" or "${name}".`);
  }
  const long = rows.find(({ cells }) => cells.slice(heading.length > 1 ? heading.length : width).some(Boolean));
  if (long) {
    const cell = { line: long.line, text: long.cells.join(',') };
    throw badCell(cell, 'more fields than the first line has', 'Use a point for decimals and no thousands separator.');
  }
  const column = (index: number): Cell[] => rows.map(({ line, cells }) => ({ line, text: cells[index] ?? '' }));
  return { times: column(time), values: column(value) };
}

function readTimes(cells: Cell[]): number[] {
  const open = cells.find(({ text }) => needsOrder(text));
  const orders: DateOrder[] = open ? ['day-first', 'month-first'] : ['day-first'];
  const readings = orders.map((order) => cells.map(({ text }) => readTime(text, order)));
  const [times, rival] = readings.filter((reading) => !reading.some(Number.isNaN));
  const remedy = 'Write times as 2027-01-31T03:00:00Z, or as seconds since 1970.';
  if (!times) {
    const furthest = Math.max(...readings.map((reading) => reading.findIndex(Number.isNaN)));
    throw badCell(cells[furthest] as Cell, 'not a time', remedy);
  }
  if (open && rival?.some((at, index) => at !== times[index])) {
    throw badCell(open, 'the day or the month could come first', remedy);
  }
  return times;
}

/** A number such as 1,234 is read only when another in the column shows which mark is the decimal one. */
function readValues(cells: Cell[]): (number | undefined)[] {
  const shows = (pattern: RegExp): boolean => cells.some(({ text }) => pattern.test(text));
  const comma = shows(/^[+-]?(\d*,(\d{1,2}|\d{4,})|0,\d+|\d{1,3}([. ]\d{3})+,\d+|\d{4,},\d+)(e[+-]?\d+)?$/i);
  const point = shows(/^[+-]?(\d*\.(\d{1,2}|\d{4,})|0\.\d+|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})$/);
  return cells.map((cell) => {
    if (NO_VALUE.test(cell.text)) return undefined;
    let text = cell.text.replace(/(?<=\d)[ '’](?=\d{3}(?!\d))/g, '');
    if (comma && !point) text = text.replace(/\.(?=\d{3}(?!\d))/g, '').replace(',', '.');
    if (point && !comma && /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(text)) text = text.replaceAll(',', '');
    try {
      return parseNumber(text, "a plain number in the metric's own unit, such as 500 or 0.01");
    } catch (error) {
      throw badCell(cell, (error as Invalid).message, (error as Invalid).remedy);
    }
  });
}

/** The usual time between rows. A count that is written only when non-zero has none, and keeps the metric's period. */
function spacingOf(times: number[], metric: Metric): number {
  const sorted = [...new Set(times)].sort((a, b) => a - b);
  const gaps = sorted
    .slice(1)
    .map((at, index) => Math.max(1, Math.round((at - (sorted[index] as number)) / 1000)) * 1000);
  if (gaps.length === 0) throw new Invalid('it has only one time', 'Export at least as long as the fault lasts.');
  const usual = gaps.toSorted((a, b) => a - b)[(gaps.length - 1) >> 1] as number;
  const sparse = metric.missing === 'zero' && gaps.some((gap) => gap < usual && gap % metric.periodMs === 0);
  return sparse || Math.abs(usual / metric.periodMs - 1) < 0.1 ? metric.periodMs : usual;
}

/** Reads a `timestamp,value` file as the past of `metric`, at the file's own period. Throws `Invalid`. */
export function readSeriesCsv(text: string, metric: Metric): History & { clashes: number } {
  const columns = readColumns(text, metric.name);
  const times = readTimes(columns.times);
  const values = readValues(columns.values);
  const periodMs = spacingOf(times, metric);
  const from = times.reduce((a, b) => Math.min(a, b));
  const to = times.reduce((a, b) => Math.max(a, b)) + periodMs;
  if ((to - from) / periodMs > MAX_PERIODS) {
    const span = `${new Date(from).toISOString()} to ${new Date(to).toISOString()}`;
    throw new Invalid(`${span} is more than ${MAX_PERIODS} periods`, 'Look for a mistyped time, or export less.');
  }
  const periods = new Map<number, number[]>();
  const clashing: Cell[] = [];
  values.forEach((value, index) => {
    if (value === undefined) return;
    const at = from + Math.round(((times[index] as number) - from) / periodMs) * periodMs;
    const earlier = periods.get(at) ?? [];
    if (earlier.length > 0 && earlier[0] !== value) clashing.push(columns.times[index] as Cell);
    earlier.push(value);
    periods.set(at, earlier);
  });
  // A change of the clocks repeats a few times. More than that is several series in one file.
  if (clashing.length > times.length / 20) {
    throw badCell(clashing[0] as Cell, 'this time has several values, as have many more', 'Export one series a file.');
  }
  if (periods.size === 0) throw new Invalid('it has no values', LAYOUT);
  const points = [...periods].map(([at, all]): Point => [at, median(all)]).sort(([a], [b]) => a - b);
  const read = { ...metric, periodMs };
  return { metric: read, points: withMissing(read, points, { from, to }), clashes: clashing.length };
}
