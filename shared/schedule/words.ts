import cronstrue from 'cronstrue';
import { formatDuration } from '../units/duration.ts';
import { rateMs } from './cron.ts';
import type { Timing } from './next.ts';

/** Such as "At 03:00, only on Sunday (Asia/Shanghai)". It describes what Scheduler is given, not what was typed. */
export function describeSchedule({ expression, timezone }: Timing): string {
  const intervalMs = rateMs(expression);
  if (intervalMs !== undefined) return `Every ${formatDuration(intervalMs)}, counted from when it is applied`;
  const withSeconds = `0 ${expression.slice('cron('.length, -1)}`;
  return `${cronstrue.toString(withSeconds, { use24HourTimeFormat: true, dayOfWeekStartIndexZero: false })} (${timezone})`;
}
