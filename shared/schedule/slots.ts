import { leastDurationMs } from '../template/limits.ts';
import type { Blackout, Template } from '../template/template.ts';
import { blackoutDuring, describeBlackout } from './blackout.ts';
import { nextTimes } from './next.ts';

export interface Slot {
  at: number;
  /** Why no run will start, as far as the calendar can tell. */
  skipped?: string;
}

interface Outlook {
  from: number;
  to?: number;
  count: number;
  /** When the schedule was stored. */
  startAt?: number;
  /** The policy's. */
  blackouts: Blackout[];
}

/** The next times at which the template is due. */
export function slotsAhead(template: Template, { from, to = Infinity, count, startAt, blackouts }: Outlook): Slot[] {
  const { schedule, expiresAt = Infinity } = template;
  if (!schedule) return [];
  const slots: Slot[] = [];
  // One at a time, because finding a time is slow and most schedules leave the span long before `count`.
  for (let after = from; slots.length < count;) {
    const [at] = nextTimes({ ...schedule, startAt }, after, 1);
    if (at === undefined || at >= to) break;
    const blackout = blackoutDuring([...template.blackouts, ...blackouts], at, at + leastDurationMs(template));
    const skipped = at > expiresAt ? 'the template has expired' : blackout && `blackout ${describeBlackout(blackout)}`;
    slots.push({ at, skipped });
    after = at;
  }
  return slots;
}
