import { Invalid } from '../units/scalar.ts';

export interface CronField {
  label: string;
  min: number;
  max: number;
  /** Full names, in order from `min`. */
  names?: string[];
  /** One past `max` is another way to write `min`, as 7 is Sunday. */
  maxAlias?: boolean;
}

export const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

export const FIELDS = {
  minute: { label: 'minute', min: 0, max: 59 },
  hour: { label: 'hour', min: 0, max: 23 },
  day: { label: 'day of the month', min: 1, max: 31 },
  month: { label: 'month', min: 1, max: 12, names: MONTHS },
  unixWeekday: { label: 'day of the week', min: 0, max: 6, names: WEEKDAYS, maxAlias: true },
  awsWeekday: { label: 'day of the week', min: 1, max: 7, names: WEEKDAYS },
  year: { label: 'year', min: 1970, max: 2199 },
} satisfies Record<string, CronField>;

const shortName = (name: string): string => name.slice(0, 3).toUpperCase();

function outOfPlace(text: string, { label, min, max, names }: CronField): Invalid {
  const byName = names ? `, or ${shortName(names[0] ?? '')} to ${shortName(names.at(-1) ?? '')}` : '';
  return new Invalid(
    `"${text}" is no ${label}`,
    `Use ${min} to ${max}${byName}, in lists (a,b), ranges (a-b) or steps (*/n).`,
  );
}

export function readValue(text: string, field: CronField): number {
  const named =
    text.length < 3 ? -1 : (field.names?.findIndex((name) => name.toUpperCase().startsWith(text.toUpperCase())) ?? -1);
  const value = named >= 0 ? field.min + named : /^\d+$/.test(text) ? Number(text) : Number.NaN;
  if (!(value >= field.min && value <= field.max + (field.maxAlias ? 1 : 0))) throw outOfPlace(text, field);
  return value;
}

/** The values that a field matches, sorted. A range may wrap round, as `FRI-MON` does. */
export function expandField(text: string, field: CronField): number[] {
  const { min, max } = field;
  const cycle = max - min + 1;
  const values = new Set<number>();
  for (const term of text.split(',')) {
    const [whole, start, end, stepText] = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(term) ?? [];
    if (!whole) throw outOfPlace(term, field);
    const step = Number(stepText ?? 1);
    if (step < 1 || step > cycle) {
      const remedy = `Use a step from 1 to ${cycle}, or an interval such as "@every 90m".`;
      throw new Invalid(`a step of ${step} does not fit the ${field.label}`, remedy);
    }
    const first = start ? readValue(start, field) : min;
    const last = end ? readValue(end, field) : start && !stepText ? first : Math.max(first, max);
    if (last < first && field === FIELDS.year) throw outOfPlace(term, field);
    for (let value = first; value <= (last < first ? last + cycle : last); value += step) {
      values.add(min + ((value - min) % cycle));
    }
  }
  return [...values].sort((a, b) => a - b);
}

/** The same values in the plainest form that Scheduler documents. Weekdays and months are named, and never stepped. */
export function writeField(values: number[], { min, max, names }: CronField): string {
  if (values.length === max - min + 1) return '*';
  const [first = min, second = min] = values;
  const step = second - first;
  const even = values.every((value, index) => value === first + index * step);
  if (!names && values.length > 2 && step > 1 && even && first + values.length * step > max) return `${first}/${step}`;
  const show = (value: number): string => (names ? shortName(names[value - min] ?? '') : String(value));
  const runs: number[][] = [];
  for (const value of values) {
    const run = runs.at(-1);
    if (run?.at(-1) === value - 1) run.push(value);
    else runs.push([value]);
  }
  return runs
    .map((run) => (run.length > 2 ? `${show(run[0] ?? min)}-${show(run.at(-1) ?? min)}` : run.map(show)))
    .join(',');
}
