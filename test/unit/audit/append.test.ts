import { expect, test, vi } from 'vitest';
import { appendAudit } from '../../../shared/audit/append.ts';
import { readChain } from '../../../shared/audit/store.ts';
import { memoryServices } from '../../support/memory/services.ts';

const entry = (key) => ({ chain: 'system', key, action: 'noted', actor: 'alice', apps: [], detail: {} });

test('an append reads one record of its chain, and still knows every earlier key', async () => {
  const s = memoryServices();
  const keys = Array.from({ length: 30 }, (_, index) => `key-${index}`);
  await Promise.all([...keys, ...keys].map((key) => appendAudit(s, entry(key))));
  const query = vi.spyOn(s.table, 'query');
  for (const key of [...keys, 'new']) await appendAudit(s, entry(key));
  expect(Math.max(...query.mock.settledResults.map(({ value }) => value.length))).toBe(1);
  expect((await readChain(s, 'system')).map(({ key }) => key).sort()).toEqual([...keys, 'new'].sort());
});
