import { expect, test } from 'vitest';
import { ThrottledError, UnknownHostError } from '../../../shared/ports/commands.ts';
import { claimingReverter, yieldingCommands, yieldingLauncher } from '../../../shared/stack/reverts-first.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { begin, commandsOf } from '../run/given.ts';

/** Seconds from a revert's failure until a run that starts then, or is about to inject then, sends its command. */
async function secondsUntilInject(failure, wrap) {
  const s = memoryServices();
  Object.assign(s, wrap(s));
  const reverter = claimingReverter(s, { revert: () => Promise.reject(failure) });
  await expect(reverter.revert({})).rejects.toBe(failure);
  const from = s.clock.now();
  expect(await (await begin(s)).ended).toMatchObject({ verdict: 'passed' });
  return (commandsOf(s, 'launch')[0].at - from) / 1000;
}

test.each([
  ['planning', (s) => ({ commands: yieldingCommands(s, s.fleet) })],
  ['injecting', (s) => ({ launcher: yieldingLauncher(s, s.fleet) })],
])('%s waits for a throttled revert, and for no other', async (_, wrap) => {
  expect(await secondsUntilInject(new ThrottledError(), wrap)).toBeGreaterThanOrEqual(10);
  expect(await secondsUntilInject(new UnknownHostError(), wrap)).toBeLessThan(1);
});

test('a table that hangs does not hold up a throttled revert', async () => {
  const s = memoryServices({ table: { put: () => new Promise(() => {}) } });
  const reverter = claimingReverter(s, { revert: () => Promise.reject(new ThrottledError()) });
  await expect(reverter.revert({})).rejects.toBeInstanceOf(ThrottledError);
});
