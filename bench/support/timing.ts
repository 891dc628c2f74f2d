import { setTimeout as sleep } from 'node:timers/promises';
import { median } from 'simple-statistics';

/** Waits for the condition, and gives the milliseconds since `from`. */
export async function msUntil(
  what: string,
  holds: () => unknown,
  { from = performance.now(), everyMs = 1, withinMs = 60_000 } = {},
): Promise<number> {
  while (!(await holds())) {
    if (performance.now() - from > withinMs) throw new Error(`Waited ${withinMs} ms in vain until ${what}`);
    await sleep(everyMs);
  }
  return performance.now() - from;
}

/** `measure` gets fractions spread evenly from 0 to 1, so that it can meet a poller at every point of its beat. */
export async function medianOf(times: number, measure: (fraction: number) => Promise<number>): Promise<number> {
  const samples: number[] = [];
  for (let index = 0; index < times; index++) samples.push(await measure((index + 0.5) / times));
  return median(samples);
}
