import { translateCron } from '../schedule/cron.ts';
import { zone } from '../schedule/zone.ts';
import { choice, count, DAY, durationBetween, Invalid, MINUTE, plain, SECOND, scalar } from '../units/index.ts';
import { blackoutShape, parseDate, readBlackouts } from './blackouts.ts';
import type { Entry } from './document/entry.ts';
import { defined, parts, readFields, value } from './document/shape.ts';
import type { Blackout, Schedule } from './template.ts';

const cron = scalar('a cron such as "0 3 * * SUN"', (text) => ({ text: text.trim(), ...translateCron(text) }), {
  type: 'string',
});

export const scheduleShape = {
  cron: value(cron, 'When it runs: five fields, six with leading seconds, @daily, @every 2h, cron(...) or rate(...)'),
  timezone: value(zone, 'An IANA zone; default UTC'),
  // Scheduler may fire up to a minute after the slot, so a shorter deadline would skip slots at random.
  'start-deadline': value(durationBetween(MINUTE, DAY), 'A slot that starts later than this is skipped; default 5m'),
  timeout: value(durationBetween(SECOND, 7 * DAY), 'The longest that a whole run may take'),
  retry: value(count(0, 10), 'How often a run that injected nothing is tried again; default 0'),
  'concurrency-policy': value(
    choice(['forbid', 'allow']),
    'Whether a run may start while the last is live; default Forbid',
  ),
  'history-limit': value(count(1, 10_000), 'How many finished runs are kept; the audit is never trimmed'),
  jitter: value(durationBetween(0, DAY), 'Starts at a random time up to this long after the slot'),
  blackouts: parts({ keys: blackoutShape }, "Times when the template does not run, added to the policy's"),
};

export function readSchedule(entry: Entry): { schedule?: Schedule; blackouts: Blackout[] } {
  if (entry.text !== undefined) {
    entry.fail('the schedule is a map', `Write schedule: { cron: ${JSON.stringify(entry.text)} }.`);
    return { blackouts: [] };
  }
  const fields = readFields(entry, scheduleShape);
  const inCron = fields.cron?.timezone;
  if (inCron && fields.timezone && inCron !== fields.timezone) {
    entry.at('timezone').fail(`the cron names another zone, ${inCron}`, 'Keep one of the two.');
  }
  const timezone = inCron ?? fields.timezone ?? 'UTC';
  const blackouts = fields.blackouts.flatMap((blackout) => readBlackouts(blackout, timezone));
  const onlyBlackouts =
    entry.has('blackouts') && entry.pairs().every(([key]) => key === 'blackouts' || key === 'timezone');
  if (entry.present && !onlyBlackouts) {
    entry.lacks(
      ['cron'],
      'the schedule has no cron',
      'Add one, such as cron: "0 3 * * SUN". Only blackouts work without it.',
    );
  }
  if (!fields.cron) return { blackouts };
  const schedule = defined<Schedule>({
    cron: fields.cron.text,
    expression: fields.cron.expression,
    timezone,
    startDeadlineMs: fields['start-deadline'] ?? 5 * MINUTE,
    timeoutMs: fields.timeout,
    retry: fields.retry ?? 0,
    concurrency: fields['concurrency-policy'] ?? 'forbid',
    historyLimit: fields['history-limit'],
    jitterMs: fields.jitter ?? 0,
  });
  return { schedule, blackouts };
}

/** A time with its offset, or a date, which stands for `timeOfDayMs` past its midnight in UTC. Throws `Invalid`. */
export function parseInstant(typed: string, timeOfDayMs = 0): number {
  const [, date = '', time] = /^(.*?)(?:[T ](\d\d?:.*))?$/is.exec(plain(typed)) ?? [];
  const day = parseDate(date);
  if (time === undefined) return Date.parse(day) + timeOfDayMs;
  const instant = /^[\d:.]+(Z|[+-]\d\d:?\d\d)$/i.test(time) ? Date.parse(`${day}T${time.toUpperCase()}`) : Number.NaN;
  if (Number.isNaN(instant))
    throw new Invalid('not a time with its offset', `Write it as ${day}T09:00:00Z or ${day}T09:00:00+08:00.`);
  return instant;
}

export const expiry = scalar('a date such as 2027-06-30', (text) => parseInstant(text, DAY - 1), { type: 'string' });
