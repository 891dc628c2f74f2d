import { Cron } from 'croner';
import { rateMs } from './cron.ts';
import { expandField, FIELDS } from './cron-field.ts';
import { firstInstantAt, offsetMs } from './wall-clock.ts';

export interface Timing {
  /** In Scheduler's dialect. */
  expression: string;
  timezone: string;
  /** The schedule's `StartDate`: nothing fires before it, and a rate fires at it and counts from it. */
  startAt?: number;
}

/**
 * The times after `from` at which EventBridge Scheduler fires; fewer than `count` if the schedule ends.
 * A time that the clocks skip is skipped, and one that they repeat fires the first time only.
 */
export function nextTimes({ expression, timezone, startAt }: Timing, from: number, count: number): number[] {
  const intervalMs = rateMs(expression);
  if (intervalMs !== undefined) {
    const start = startAt ?? from;
    const passed = Math.max(0, Math.floor((from - start) / intervalMs) + 1);
    return Array.from({ length: count }, (_, index) => start + (passed + index) * intervalMs);
  }
  const after = Math.max(from, (startAt ?? from) - 1);
  // Croner treats clock changes otherwise than Scheduler, so it walks the wall clock only.
  const cron = new Cron(cronerPattern(expression), { utcOffset: 0 });
  const times: number[] = [];
  let wall: Date | null = new Date(after + offsetMs(after, timezone));
  while (times.length < count) {
    wall = cron.nextRun(wall);
    if (!wall || wall.getUTCFullYear() > FIELDS.year.max) break;
    const instant = firstInstantAt(wall.getTime(), timezone);
    if (instant !== undefined && instant > after) times.push(instant);
  }
  return times;
}

function cronerPattern(expression: string): string {
  const [minute = '', hour = '', day = '', month = '', weekday = '', year = ''] = expression
    .slice('cron('.length, -1)
    .split(' ');
  const [, numbered, which] = /^(\d)#?(L|(?<=#)\d)$/.exec(weekday) ?? [];
  const weekdays = (): string =>
    expandField(weekday, FIELDS.awsWeekday)
      .map((one) => one - 1)
      .join();
  return [
    0,
    expandField(minute, FIELDS.minute),
    expandField(hour, FIELDS.hour),
    /[*?LW]/.test(day) ? day.replace('?', '*') : expandField(day, FIELDS.day),
    expandField(month, FIELDS.month),
    weekday === '?' ? '*' : numbered ? `${Number(numbered) - 1}#${which}` : weekdays(),
    year === '*' ? year : expandField(year, FIELDS.year),
  ].join(' ');
}
