import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Clock, Random } from '../ports/clock.ts';

export const systemClock: Clock = {
  now: () => Date.now(),
  // The timer rejects only when the signal aborts.
  sleep: (ms, signal) => setTimeout(Math.max(0, ms), undefined, { signal }).catch(() => undefined),
};

export const systemRandom: Random = {
  id: () => randomBytes(8).toString('hex'),
  fraction: () => Math.random(),
};

/** The pause before we repeat what the SDK does not retry itself. Attempts count from 1. */
export function backOff(attempt: number): Promise<void> {
  return systemClock.sleep(Math.random() * 100 * 2 ** attempt);
}
