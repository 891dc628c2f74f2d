import { nextTimes } from '../schedule/next.ts';
import type { StoredTemplate } from './stored-template.ts';

/** Strictly after `scheduledAt`, because a rate is due at the very moment that it starts. */
export function nextSlot({ spec, scheduledAt }: StoredTemplate, now: number): number | null {
  if (!spec.schedule) return null;
  const { expression, timezone } = spec.schedule;
  return nextTimes({ expression, timezone, startAt: scheduledAt }, Math.max(now, scheduledAt + 1), 1)[0] ?? null;
}
