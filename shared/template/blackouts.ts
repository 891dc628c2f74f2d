import { expandField, FIELDS } from '../schedule/cron-field.ts';
import { zone } from '../schedule/zone.ts';
import { Invalid, plain, scalar } from '../units/index.ts';
import type { Entry } from './document/entry.ts';
import { readFields, refuseKeys, requireKey, value, values } from './document/shape.ts';
import { name } from './names.ts';
import type { Blackout } from './template.ts';

const EVERY_DAY = [1, 2, 3, 4, 5, 6, 7];
const DAY_MINUTES = 24 * 60;
const DATE_EXAMPLE = 'a date as year-month-day, such as 2027-12-24';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');

/** `24 Dec 2027` and `December 24, 2027` with the year first. */
function fromMonthName(text: string): string | undefined {
  const [, before, word = '', after, year] =
    /^(?:(\d\d?)[ -])?([a-z]{3,9})\.?(?: (\d\d?))?,?[ -](\d{4})$/i.exec(text) ?? [];
  const month = MONTHS.findIndex((one) => one.startsWith(word.toLowerCase())) + 1;
  return month > 0 && !before !== !after ? `${year}-${month}-${before ?? after}` : undefined;
}

/** As YYYY-MM-DD. In numbers alone, day-first and month-first cannot be told apart, so the year must come first. */
export function parseDate(typed: string): string {
  const text = fromMonthName(plain(typed)) ?? plain(typed);
  const [, year, month = '', day = ''] = /^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?$/.exec(text) ?? [];
  if (!year) throw new Invalid('not a date that starts with the year', `Write ${DATE_EXAMPLE}.`);
  const date = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  if (!new Date(date).toJSON()?.startsWith(date)) throw new Invalid('no such date exists', `Write ${DATE_EXAMPLE}.`);
  return date;
}

function parseDays(typed: string): number[] {
  const text = plain(typed)
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/weekdays?/, 'mon-fri')
    .replace(/weekends?/, 'sat-sun')
    .replace(/^(daily|every ?day|all)$/, '*')
    .replace(/ *[-–] *| to /g, '-')
    .replace(/[, ]+/g, ',');
  return expandField(text, FIELDS.unixWeekday).map((day) => day || 7);
}

/** Minutes from midnight, or a date. */
function parseEdge(typed: string): number | string {
  if (/^\d{4}\D|^\d+[-/.]\d+[-/.]|[a-z]{3}.*\d{4}$/i.test(plain(typed))) return parseDate(typed);
  const [, hours, minutes, half] = /^(\d\d?)(?::([0-5]\d)(?::00)?)? ?([ap]m)?$/.exec(plain(typed).toLowerCase()) ?? [];
  const hour = half ? (Number(hours) % 12) + (half === 'pm' ? 12 : 0) : Number(hours);
  const total = hour * 60 + Number(minutes ?? 0);
  if (!(minutes || half) || total > DAY_MINUTES || (half && Number(hours) > 12)) {
    throw new Invalid('not a time of day or a date', 'Write a time such as "14:00", or a date such as 2027-12-24.');
  }
  return total;
}

const edge = scalar('a time such as "14:00", or a date', parseEdge, { type: 'string' });

export const blackoutShape = {
  days: values(scalar('days such as mon-fri', parseDays), 'The days on which the window opens; default every day'),
  from: value(edge, 'The time at which the window opens, or its first date'),
  to: value(edge, 'The time at which it closes, the next day if that is earlier; or its last date'),
  dates: values(scalar(DATE_EXAMPLE, parseDate, { type: 'string' }), 'Whole days'),
  calendar: value(name, 'An SSM Change Calendar; nothing runs while it is closed'),
  timezone: value(zone, "The window's zone; default the schedule's, or UTC"),
};

export function readBlackouts(entry: Entry, defaultZone: string): Blackout[] {
  const { days, from, to, dates, calendar, timezone = defaultZone } = readFields(entry, blackoutShape);
  entry.lacks(
    ['days', 'from', 'to', 'dates', 'calendar'],
    'the blackout is empty',
    'Add days, from and to, dates or calendar.',
  );
  for (const list of [entry.at('days'), entry.at('dates')]) {
    if (list.present && list.items().length === 0) list.fail('the list is empty', 'Name a day, or remove the key.');
  }
  if (entry.has('calendar')) {
    refuseKeys(entry, ['days', 'from', 'to', 'dates', 'timezone'], 'a calendar has its own times');
    return calendar ? [{ kind: 'calendar', name: calendar }] : [];
  }
  if (entry.has('dates')) {
    refuseKeys(entry, ['days', 'from', 'to'], 'dates are whole days');
    return dates.map((date) => ({ kind: 'dates', from: date, to: date, timezone }));
  }
  if (entry.has('from')) requireKey(entry, 'to', typeof from === 'string' ? from : '"17:00"');
  if (entry.has('to')) requireKey(entry, 'from', typeof to === 'string' ? to : '"09:00"');
  if (typeof from === 'string' || typeof to === 'string') {
    refuseKeys(entry, ['days'], 'a range of dates covers every day in it');
    if (typeof from === 'number' || typeof to === 'number')
      entry.at('to').fail('one end is a date and the other a time', 'Use two dates or two times.');
    else if (from && to && to < from) entry.at('to').fail(`earlier than ${from}`, 'Swap the two dates.');
    return [{ kind: 'dates', from: String(from), to: String(to), timezone }];
  }
  if (from === DAY_MINUTES) entry.at('from').fail('the day is over by then', 'Write "00:00" and the next day.');
  if (from !== undefined && from === to)
    entry.at('to').fail('the window closes when it opens', 'For whole days, leave out from and to.');
  const opensOn = entry.has('days') ? EVERY_DAY.filter((day) => days.flat().includes(day)) : EVERY_DAY;
  return [{ kind: 'weekly', days: [...opensOn], fromMinute: from ?? 0, toMinute: to ?? DAY_MINUTES, timezone }];
}
