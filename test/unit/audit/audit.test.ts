import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { appendAudit } from '../../../shared/audit/append.ts';
import { FIRST_PREVIOUS_HASH, hashOf } from '../../../shared/audit/hash.ts';
import { indexRecord, readChain, recordKey, TIME_INDEX, UNSEALED } from '../../../shared/audit/store.ts';
import { finishAndSealTask } from '../../../shared/run/finish-task.ts';
import { DAY, HOUR, MINUTE } from '../../../shared/units/duration.ts';
import { BOB, crashAtWrite, governed, HOURLY, sourceOf } from '../../support/governed.ts';

const entry = (key, chain = 'run:a', app = 'orders') => ({
  chain,
  key,
  action: key,
  actor: 'squall',
  template: `${app}-test`,
  apps: [app],
  detail: { note: 'é "quoted"', absent: undefined },
});

async function audited({ sealed = true } = {}) {
  const g = governed();
  for (const key of ['triggered', 'injecting', 'reverted', 'ended']) {
    await appendAudit(g.s, entry(key));
    await appendAudit(g.s, entry(key, 'run:b'));
    g.s.clock.advance(1000);
  }
  if (sealed) {
    await g.housekeep();
    g.s.clock.advance(HOUR);
  }
  expect(await g.problems()).toEqual([]);
  return g;
}

/** As someone with the table in their hands would: with `recompute`, the chain and the index are sound afterwards. */
async function rewrite({ s }, change, recompute) {
  const records = change(await readChain(s, 'run:a'));
  s.table.partitions.delete('audit#run:a');
  const index = s.table.partitions.get(TIME_INDEX);
  if (recompute) for (const sort of index.keys()) if (sort.includes('run:a')) index.delete(sort);
  let previousHash = FIRST_PREVIOUS_HASH;
  for (const [place, record] of records.entries()) {
    if (recompute) {
      Object.assign(record, { sequence: place + 1, previousHash });
      previousHash = record.hash = hashOf(record);
      await indexRecord(s, record);
    }
    await s.table.put(recordKey(record), record);
  }
}

const tamperings = [
  ['edited', (records) => records.with(1, { ...records[1], actor: 'someone else' })],
  ['removed', (records) => records.toSpliced(1, 1)],
  ['reordered', ([a, b, c, d]) => [a, { ...c, sequence: 2 }, { ...b, sequence: 3 }, d]],
  ['cut-off', (records) => records.slice(0, 3)],
  ['missing-chain', () => []],
];

describe('appending', () => {
  it('keeps one record a key, in one chain, however writers race', async () => {
    const g = governed();
    await Promise.all(Array.from({ length: 40 }, (_, index) => appendAudit(g.s, entry(`key-${index % 20}`))));
    const chain = await readChain(g.s, 'run:a');
    expect(new Set(chain.map((record) => record.key)).size).toBe(20);
    expect(chain).toHaveLength(20);
    await g.housekeep();
    expect(await g.ok('verifyAudit')).toEqual({ records: 20, awaitingSeal: 0, problems: [], next: null });
    expect(g.s.table.partitions.get(UNSEALED).size).toBe(0);
  });

  it.each([1, 2, 3])('lists and seals just what was stored when the writer dies at write %i', async (nth) => {
    const g = governed();
    const revive = crashAtWrite(g.s, nth);
    await expect(appendAudit(g.s, entry('triggered'))).rejects.toThrow('crashed');
    revive();
    g.s.clock.advance(HOUR);
    await g.housekeep();
    expect((await g.ok('listAudit')).items).toEqual(await readChain(g.s, 'run:a'));
    expect(await g.problems()).toEqual([]);
    await appendAudit(g.s, entry('triggered'));
    expect(await readChain(g.s, 'run:a')).toHaveLength(1);
  });
});

describe('verifying', () => {
  describe.each([false, true])('with the chain recomputed: %s', (recompute) => {
    it.each(tamperings)('finds %s', async (kind, change) => {
      const g = await audited();
      await rewrite(g, change, recompute);
      await g.housekeep();
      const problems = await g.problems();
      expect(problems.map((problem) => problem.kind)).toContain(kind);
      expect(problems.every((problem) => problem.chain === 'run:a')).toBe(true);
    });
  });

  it.each(tamperings)('finds %s before the seal, unless the index is rewritten too', async (_kind, change) => {
    const g = await audited({ sealed: false });
    expect((await g.ok('verifyAudit')).awaitingSeal).toBe(8);
    await rewrite(g, change, false);
    expect(await g.problems()).not.toEqual([]);
  });

  it('finds a record that was slipped in afterwards', async () => {
    const g = await audited();
    await rewrite(g, (records) => [...records, { ...records[3], key: 'forged' }], true);
    expect(await g.problems()).toMatchObject([{ kind: 'unsealed', sequence: 5 }]);
  });

  it('finds a record that was hidden from exports', async () => {
    const g = await audited();
    const [{ key, value }] = await g.s.table.query({ partition: TIME_INDEX, limit: 1 });
    await g.s.table.put(key, { ...value, apps: [] });
    expect(await g.problems()).toMatchObject([{ kind: 'unlisted', sequence: 1 }]);
  });

  it('finds that the whole table was emptied', async () => {
    const g = await audited();
    g.s.table.partitions.clear();
    expect((await g.problems()).map((problem) => problem.kind)).toEqual(['missing-chain', 'missing-chain']);
  });

  it('reports an object that is no seal', async () => {
    const g = await audited();
    await g.s.vault.put('seals/2027-01-04/stray.jsonl', 'nonsense');
    expect(await g.problems()).toMatchObject([{ kind: 'bad-seal' }]);
  });

  it('pages through a long audit, counts each record once, and keeps to the days asked for', async () => {
    const g = governed();
    const from = g.s.clock.now();
    for (let day = 0; day < 70; day++) {
      await appendAudit(g.s, entry(`day-${day}`, day === 65 ? 'run:a' : 'system'));
      await g.housekeep();
      g.s.clock.advance(DAY);
    }
    await rewrite(g, () => [], true);
    expect((await g.all('verifyAudit')).map((page) => page.records)).toEqual([62, 7]);
    expect(await g.problems()).toHaveLength(1);
    expect(await g.problems({ from, to: from + 60 * DAY })).toEqual([]);
  });
});

it('lists the same records in pages of any size, by time, app and order', async () => {
  const g = governed();
  const start = g.s.clock.now();
  const written = [];
  for (let index = 0; index < 30; index++) {
    const app = index % 3 ? 'orders' : 'cart';
    written.push({ key: `key-${index}`, at: g.s.clock.now(), app });
    await appendAudit(g.s, entry(`key-${index}`, `run:${app}`, app));
    g.s.clock.advance(MINUTE);
  }
  const minute = fc.integer({ min: 0, max: 31 }).map((minutes) => start + minutes * MINUTE);
  const narrowing = fc.constantFrom({}, { app: 'cart' }, { template: 'cart-test' }, { run: 'cart' });
  const order = fc.constantFrom('oldest', 'newest');
  await fc.assert(
    fc.asyncProperty(
      minute,
      minute,
      narrowing,
      order,
      fc.integer({ min: 1, max: 12 }),
      async (from, to, only, order, limit) => {
        const pages = await g.all('listAudit', { from: String(from), to, order, limit, ...only });
        const isNarrow = Object.keys(only).length > 0;
        const wanted = written.filter(({ at, app }) => at >= from && at < to && (!isNarrow || app === 'cart'));
        const keys = pages.flatMap((page) => page.items.map((record) => record.key));
        expect(order === 'newest' ? keys.reverse() : keys).toEqual(wanted.map(({ key }) => key));
      },
    ),
    { seed: 11 },
  );
});

it("copies the approved version and each run's report to the vault, and tries again when that fails", async () => {
  const g = governed();
  await g.ready(HOURLY);
  const { vault } = g.s;
  const { put } = vault;
  vault.put = (key, body) =>
    key.startsWith('runs/') ? Promise.reject(new Error('slow down')) : put.call(vault, key, body);
  await g.housekeep();
  vault.put = put;
  await g.housekeep();
  const [{ id }] = (await g.ok('listRuns')).items;
  expect(JSON.parse(vault.objects.get('templates/slow-orders/1.json')).source).toEqual(sourceOf(HOURLY));
  expect(vault.objects.get(`runs/${id}/report.html`)).toContain('slow-orders');
  const { items } = await g.ok('listAudit', { template: 'slow-orders' });
  expect(items.find((record) => record.action === 'template-approved').actor).toBe(BOB);
  expect(await g.problems()).toEqual([]);
});

it('seals a run as it finishes, so that wiping it before any sweep is found', async () => {
  const g = governed();
  const { id } = await g.run({ source: sourceOf() });
  await finishAndSealTask(g.s, { runId: id, task: 'finish' }, 'us-east-1');
  expect(g.s.vault.objects.get(`runs/${id}/report.html`)).toContain('slow-orders');
  g.s.table.partitions.clear();
  expect(await g.problems()).toMatchObject([{ kind: 'missing-chain', chain: `run:${id}` }]);
});
