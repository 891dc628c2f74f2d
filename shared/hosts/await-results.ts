import type { Clock } from '../ports/clock.ts';
import type { CommandReader, CommandResult } from '../ports/commands.ts';

/** The results of the hosts that have finished, once all have or the time is up. */
export async function awaitResults(
  clock: Clock,
  commands: Pick<CommandReader, 'results'>,
  { commandId, hostCount, until }: { commandId: string; hostCount: number; until: number },
): Promise<CommandResult[]> {
  for (let pauseMs = 100; ; pauseMs = Math.min(3000, 2 * pauseMs)) {
    await clock.sleep(pauseMs);
    const finished = (await commands.results(commandId)).filter(({ state }) => state !== 'pending');
    if (finished.length >= hostCount || clock.now() >= until) return finished;
  }
}
