import { expect, test } from 'vitest';
import { withSharedRelease } from '../../../shared/stack/shared-release.ts';
import { memoryServices } from '../../support/memory/services.ts';

test('a release is shared for a minute, and only among functions with the same agent', async () => {
  const s = memoryServices();
  let asked = 0;
  const release = (agent) =>
    withSharedRelease(s, { currentRelease: async () => `v${++asked}` }, agent).currentRelease();
  expect([await release('old'), await release('old'), await release('new')]).toEqual(['v1', 'v1', 'v2']);
  s.clock.advance(60_000);
  expect(await release('old')).toBe('v3');
});
