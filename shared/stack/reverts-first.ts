import { type AgentLauncher, type CommandReader, type Reverter, ThrottledError } from '../ports/commands.ts';
import type { ListenerReader } from '../ports/instances.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { attempt } from '../run/attempt.ts';

/** Holds the time until which SSM's small rate is left to reverts. */
const RIGHT_OF_WAY: Key = { partition: 'ssm', sort: 'reverts-first' };
/** Long enough for a throttled revert's pause and its next attempts. */
const RIGHT_OF_WAY_MS = 10_000;

/** A revert that SSM throttles asks every other run to wait. */
export function claimingReverter(s: Uses, reverter: Reverter): Reverter {
  return {
    async revert(request) {
      try {
        return await reverter.revert(request);
      } catch (error) {
        // Not awaited, so that a table which hangs does not delay the next revert.
        const claim = (): Promise<boolean> => s.table.put(RIGHT_OF_WAY, s.clock.now() + RIGHT_OF_WAY_MS);
        if (error instanceof ThrottledError) void attempt(s, 'put reverts first', claim);
        throw error;
      }
    },
  };
}

/** To its caller, waiting for reverts is the same as being throttled. */
async function giveWay({ table, clock }: Uses): Promise<void> {
  const until = (await table.get<number>(RIGHT_OF_WAY))?.value ?? 0;
  if (clock.now() < until) throw new ThrottledError('SSM is throttled, and reverts go first');
}

/** For the functions that plan and inject. */
export function yieldingCommands(s: Uses, commands: CommandReader): CommandReader {
  return {
    results: (commandId) => giveWay(s).then(() => commands.results(commandId)),
    online: (hostIds) => giveWay(s).then(() => commands.online(hostIds)),
    currentRelease: () => giveWay(s).then(() => commands.currentRelease()),
  };
}

export function yieldingLauncher(s: Uses, launcher: AgentLauncher): AgentLauncher {
  return { launch: (plan, release) => giveWay(s).then(() => launcher.launch(plan, release)) };
}

export function yieldingListenerReader(s: Uses, reader: ListenerReader): ListenerReader {
  return { readListeners: (instanceId) => giveWay(s).then(() => reader.readListeners(instanceId)) };
}
