import type { Command } from 'commander';
import { DateTime } from 'luxon';
import { DAY, parseDuration } from '../shared/units/duration.ts';
import { Invalid } from '../shared/units/scalar.ts';
import { badInput } from './errors.ts';
import { readWith } from './options.ts';

export interface TimeSpan {
  from?: number;
  to?: number;
}

const DATE = /^\d{4}-\d\d-\d\d/;

/** A date or time, in UTC unless it has an offset, or a duration before now. As an `end`, a date means the day's end. */
export function parseTime(typed: string, edge: 'start' | 'end', now = Date.now()): number {
  const text = typed.trim();
  const unreadable = new Invalid('not a time', 'Write 2027-01-31, 2027-01-31T03:00Z, or 7d for seven days ago.');
  if (DATE.test(text)) {
    const time = DateTime.fromISO(text.replace(' ', 'T'), { zone: 'utc' });
    if (!time.isValid) throw unreadable;
    return time.toMillis() + (edge === 'end' && text.replace(DATE, '') === '' ? DAY : 0);
  }
  try {
    return Math.round(now - parseDuration(text));
  } catch {
    throw unreadable;
  }
}

export function addSpanOptions(command: Command): Command {
  return command
    .option(
      '--from <time>',
      'a UTC date or time, or a duration ago such as 7d',
      readWith((text) => parseTime(text, 'start')),
    )
    .option(
      '--to <time>',
      'the same; a date includes that whole day',
      readWith((text) => parseTime(text, 'end')),
    )
    .hook('preAction', () => {
      const { from, to } = command.opts<TimeSpan>();
      if (from !== undefined && to !== undefined && from >= to)
        throw badInput('--from is not before --to.', 'Swap them.');
    });
}
