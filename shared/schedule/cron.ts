import { DAY, HOUR, MINUTE, parseDuration } from '../units/duration.ts';
import { suggest } from '../units/nearest.ts';
import { Invalid, plain } from '../units/scalar.ts';
import { type CronField, expandField, FIELDS, readValue, writeField } from './cron-field.ts';
import { parseZone } from './zone.ts';

const MACROS = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);
const LONGEST_MONTH = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const MAX_EXPRESSION_LENGTH = 256;
const TOO_FINE = 'EventBridge Scheduler is no finer than a minute';

/** Any cron that people write, in Scheduler's dialect, with the zone if the text names one. Throws `Invalid`. */
export function translateCron(typed: string): { expression: string; timezone?: string } {
  const words = plain(typed).split(/\s+/);
  const prefixed = /^(?:CRON_)?TZ=(.*)$/i.exec(words[0] ?? '')?.[1];
  if (prefixed !== undefined) words.shift();
  const trailing =
    words.length > 1 && /^(UTC|GMT|[a-z]{2,}\/[a-z].*)$/i.test(words.at(-1) ?? '') ? words.pop() : undefined;
  const zones = new Set([prefixed, trailing].filter((zone) => zone !== undefined).map(parseZone));
  if (zones.size > 1) throw new Invalid('the schedule names two zones', 'Keep one of them.');
  const expression = translate(words.join(' '));
  if (expression.length > MAX_EXPRESSION_LENGTH) {
    throw new Invalid(
      `Scheduler takes at most ${MAX_EXPRESSION_LENGTH} characters`,
      'Use ranges or steps, not long lists.',
    );
  }
  return { expression, timezone: [...zones][0] };
}

/** The interval of a `rate(...)` expression, or undefined for any other. */
export function rateMs(expression: string): number | undefined {
  const interval = /^rate ?\((.*)\)$/i.exec(expression)?.[1];
  return interval === undefined ? undefined : parseDuration(interval);
}

function translate(text: string): string {
  const intervalMs = /^@every /i.test(text) ? parseDuration(text.slice('@every '.length)) : rateMs(text);
  if (intervalMs !== undefined) return writeRate(intervalMs);
  if (text.startsWith('@')) {
    const macro = MACROS.get(text.toLowerCase());
    if (!macro) throw new Invalid('not a known schedule', suggest(text, [...MACROS.keys(), '@every 2h']));
    return translate(macro);
  }
  const wrapped = /^cron ?\((.*)\)$/i.exec(text)?.[1];
  const fields = (wrapped ?? text).trim().toUpperCase().split(' ');
  // In six bare fields, a ? in either of these places can only be AWS's dialect.
  if (fields.length === 6 && (wrapped !== undefined || fields[2] === '?' || fields[4] === '?')) {
    return writeCron(fields, FIELDS.awsWeekday);
  }
  if (wrapped !== undefined) {
    const remedy = 'Write cron(minute hour day month weekday year), or five Unix fields without cron().';
    throw new Invalid(`cron(...) takes six fields, not ${fields.length}`, remedy);
  }
  if (fields.length === 6) return writeCron(withoutSeconds(fields), FIELDS.unixWeekday);
  if (fields.length === 5) return writeCron(fields, FIELDS.unixWeekday);
  const remedy = 'Write minute, hour, day, month and weekday, such as "0 3 * * SUN", or "@daily" or "@every 2h".';
  throw new Invalid(`a cron has five fields, or six with leading seconds, not ${fields.length}`, remedy);
}

function withoutSeconds([seconds = '', ...fields]: string[]): string[] {
  if (!/^0+$/.test(seconds)) {
    const remedy = "Set the first field to 0 or drop it. For AWS's six fields, which end in the year, write cron(...).";
    throw new Invalid(`the first of six fields is seconds, and ${TOO_FINE}`, remedy);
  }
  if (fields[2] === '?' && /(^|[,-])[1-7]/.test(fields[4] ?? '') && !/(^|,)0/.test(fields[4] ?? '')) {
    throw new Invalid(
      'in this form weekday 1 is Sunday to Quartz and Monday to others',
      'Name the day, such as SUN or MON.',
    );
  }
  return fields;
}

function writeRate(ms: number): string {
  if (ms < MINUTE || ms % MINUTE !== 0)
    throw new Invalid(TOO_FINE, 'Use a whole number of minutes, such as "@every 5m".');
  if (ms > 366 * DAY) throw new Invalid('the interval is longer than a year', 'Use 366d or less.');
  const [unitMs, unit] = ms % DAY === 0 ? [DAY, 'day'] : ms % HOUR === 0 ? [HOUR, 'hour'] : [MINUTE, 'minute'];
  return `rate(${ms / unitMs} ${unit}${ms === unitMs ? '' : 's'})`;
}

function writeCron(
  [minute = '', hour = '', day = '', month = '', weekday = '', year = '*']: string[],
  weekdays: CronField,
): string {
  const open = (field: string): boolean => ['*', '?', '*/1'].includes(field);
  if (!open(day) && !open(weekday)) {
    const message = 'both day fields are restricted, which cron reads as "either" and Scheduler cannot express';
    throw new Invalid(message, 'Set one of them to *. For the first Monday of a month, write MON#1.');
  }
  const rewrite = (text: string, field: CronField): string => writeField(expandField(text, field), field);
  const months = expandField(month, FIELDS.month);
  const byWeekday = open(weekday) ? '*' : writeWeekday(weekday, weekdays);
  const [days, daysOfWeek] = byWeekday === '*' ? [open(day) ? '*' : writeDay(day, months), '?'] : ['?', byWeekday];
  const time = `${rewrite(minute, FIELDS.minute)} ${rewrite(hour, FIELDS.hour)}`;
  return `cron(${time} ${days} ${writeField(months, FIELDS.month)} ${daysOfWeek} ${rewrite(year, FIELDS.year)})`;
}

function writeDay(text: string, months: number[]): string {
  if (text === 'L') return text;
  const nearestWorkday = /^(\d+)W$/.exec(text)?.[1];
  const days = expandField(nearestWorkday ?? text, FIELDS.day);
  if (months.every((month) => (LONGEST_MONTH[month - 1] ?? 0) < (days[0] ?? 0))) {
    throw new Invalid(
      'no such date exists, so the schedule would never fire',
      "Choose another day, or L for the month's last.",
    );
  }
  return nearestWorkday ? `${days[0]}W` : writeField(days, FIELDS.day);
}

function writeWeekday(text: string, field: CronField): string {
  if (text === 'L' && field === FIELDS.awsWeekday) return 'SAT';
  const [, day, which] = /^(\d|[A-Z]{3})(L|#[1-5])$/.exec(text) ?? [];
  // Scheduler documents these two forms with numbers only.
  if (day) return `${((readValue(day, field) - field.min) % 7) + 1}${which}`;
  return writeField(expandField(text, field), field);
}
