import { setTimeout as sleep } from 'node:timers/promises';

/** Tries until `attempt` stops throwing. Past the time limit, its last error is thrown. */
export async function retry<Result>(
  attempt: () => Result | Promise<Result>,
  limitMs = 30_000,
  pauseMs = 25,
): Promise<Result> {
  const deadline = performance.now() + limitMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await sleep(pauseMs);
    }
  }
}
