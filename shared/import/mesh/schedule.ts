import { formatDuration, MINUTE, parseDuration } from '../../units/index.ts';
import type { Draft, Written } from '../draft.ts';
import type { Fields } from '../fields.ts';

/** The milliseconds of `@every 90s`. */
export function intervalOf(cron: string): number | undefined {
  const [, interval] = /^@every +((?:\d{1,9}(?:\.\d+)?(?:h|ms|m|s)){1,4})$/.exec(cron.trim()) ?? [];
  return interval === undefined ? undefined : parseDuration(interval);
}

export function readCron(cron: string, draft: Draft): string {
  const wantedMs = intervalOf(cron);
  if (wantedMs === undefined) {
    if (!/^(CRON_)?TZ=/.test(cron.trim()))
      draft.note("Times are in UTC, Chaos Mesh's default. Set timezone if yours differed.");
    return cron.trim().replaceAll('?', '*');
  }
  const minutes = Math.max(1, Math.ceil(wantedMs / MINUTE));
  if (minutes * MINUTE !== wantedMs)
    draft.change(`Intervals are whole minutes, so ${formatDuration(wantedMs)} became ${minutes}m.`);
  return `@every ${minutes}m`;
}

export function readSchedule(spec: Fields, draft: Draft): Written {
  const deadlineMs = spec.duration('startingDeadlineSeconds', 1000);
  if (deadlineMs !== undefined && deadlineMs < MINUTE)
    draft.change('The starting deadline became 1m, the least there is.');
  return {
    cron: readCron(spec.need('schedule'), draft),
    'concurrency-policy': spec.text('concurrencyPolicy'),
    'history-limit': spec.number('historyLimit'),
    'start-deadline': deadlineMs === undefined ? undefined : formatDuration(Math.max(deadlineMs, MINUTE)),
  };
}
