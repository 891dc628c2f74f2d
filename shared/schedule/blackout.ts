import type { Blackout } from '../template/template.ts';
import { DAY, MINUTE } from '../units/duration.ts';
import { WEEKDAYS } from './cron-field.ts';
import { offsetMs } from './wall-clock.ts';

type Window = Exclude<Blackout, { kind: 'calendar' }>;

/** The first blackout that the time from `from` up to `to` reaches into. Calendars need AWS, and are not looked at. */
export function blackoutDuring(blackouts: Blackout[], from: number, to: number): Blackout | undefined {
  const first = Math.floor(from);
  const last = Math.max(first, Math.ceil(to) - 1);
  return blackouts.find((blackout) => blackout.kind !== 'calendar' && touches(blackout, first, last));
}

function touches(window: Window, first: number, last: number): boolean {
  const offset = offsetMs(first, window.timezone);
  if (first === last || offset === offsetMs(last, window.timezone))
    return touchesWall(window, first + offset, last + offset);
  // The clocks change in between, so each side is judged with its own offset.
  const middle = Math.floor((first + last) / 2);
  return touches(window, first, middle) || touches(window, middle + 1, last);
}

function touchesWall(window: Window, first: number, last: number): boolean {
  if (window.kind === 'dates') return Date.parse(window.from) <= last && first < Date.parse(window.to) + DAY;
  const { days, fromMinute, toMinute } = window;
  for (let midnight = (Math.floor(first / DAY) - 1) * DAY; midnight <= last; midnight += DAY) {
    const opens = midnight + fromMinute * MINUTE;
    const closes = midnight + toMinute * MINUTE + (toMinute <= fromMinute ? DAY : 0);
    if (days.includes(new Date(midnight).getUTCDay() || 7) && opens <= last && first < closes) return true;
  }
  return false;
}

export function describeBlackout(blackout: Blackout): string {
  if (blackout.kind === 'calendar') return `while the change calendar ${blackout.name} is closed`;
  if (blackout.kind === 'dates') {
    return `${blackout.from}${blackout.to === blackout.from ? '' : ` to ${blackout.to}`} (${blackout.timezone})`;
  }
  const { days, fromMinute, toMinute, timezone } = blackout;
  const clock = (minutes: number): string =>
    [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, '0')).join(':');
  const names = days.map((day) => WEEKDAYS[day % 7]?.slice(0, 3));
  const unbroken = days.length > 2 && days.every((day, index) => day === (days[0] ?? 0) + index);
  const when = days.length === 7 ? 'every day' : unbroken ? `${names[0]}-${names.at(-1)}` : names.join(', ');
  return `${when} ${clock(fromMinute)}-${clock(toMinute)}${toMinute <= fromMinute ? ' the next day' : ''} (${timezone})`;
}
