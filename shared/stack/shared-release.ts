import type { CommandReader } from '../ports/commands.ts';
import type { Uses } from '../ports/services.ts';
import { MINUTE } from '../units/duration.ts';

const FRESH_MS = MINUTE;

/** Runs that start together ask SSM for the release once. Otherwise that would be half of all their calls to it. */
export function withSharedRelease({ table, clock }: Uses, commands: CommandReader, agentSha256: string): CommandReader {
  const key = { partition: 'ssm', sort: `release#${agentSha256}` };
  return {
    ...commands,
    async currentRelease() {
      const known = (await table.get<{ release: string; until: number }>(key))?.value;
      if (known && clock.now() < known.until) return known.release;
      const release = await commands.currentRelease();
      const until = clock.now() + FRESH_MS;
      await table.put(key, { release, until }, { expiresAt: until });
      return release;
    },
  };
}
