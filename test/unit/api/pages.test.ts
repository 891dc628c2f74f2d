import { expect, it } from 'vitest';
import { housekeeping } from '../../../shared/governance/housekeeping.ts';
import { DAY, MINUTE } from '../../../shared/units/duration.ts';
import { BOB, governed, sourceOf } from '../../support/governed.ts';

it('replaces only the version that an edit began from', async () => {
  const g = governed();
  const edit = (name, baseVersion, by) => g.call('apply', { source: sourceOf({ name }), baseVersion }, by);
  expect((await edit('first', 0)).status).toBe(200);
  expect((await edit('namesake', 0)).body.code).toBe('exists');
  const both = await Promise.all([edit('hers', 1), edit('his', 1, BOB)]);
  expect(both.map(({ status }) => status).sort()).toEqual([200, 409]);
  const winner = both[0].status === 200 ? 'hers' : 'his';
  expect(await g.ok('getTemplate', { id: 'slow-orders' })).toMatchObject({ version: 2, spec: { name: winner } });
  // The same request again, as after a lost reply.
  expect((await edit(winner, 1)).body.templates[0].change).toBe('unchanged');
  await g.ok('deleteTemplate', { id: 'slow-orders' });
  expect((await edit('too late', 2)).status).toBe(404);
});

it('stores an edit to comments alone, which keeps the approval and cannot be lost to another edit', async () => {
  const g = governed();
  const source = sourceOf({});
  const commented = (words) => ({ ...source, text: `# ${words}\n${source.text}` });
  await g.ok('apply', { source });
  await g.ok('approve', { id: 'slow-orders' }, BOB);
  await g.ok('apply', { source: commented('hers'), baseVersion: 1 });
  expect((await g.call('apply', { source: commented('his'), baseVersion: 1 })).body.code).toBe('edited');
  const stored = await g.ok('getTemplate', { id: 'slow-orders' });
  expect(stored).toMatchObject({ version: 2, approval: { version: 1 }, shown: { source: commented('hers') } });
});

it('finds templates by the start of their id', async () => {
  const g = governed();
  for (const id of ['a', 'b-1', 'b-2', 'c']) await g.apply({ id });
  const pages = await g.all('listTemplates', { prefix: 'b', limit: 1 });
  expect(pages.flatMap(({ items }) => items.map(({ id }) => id))).toEqual(['b-1', 'b-2']);
});

it("gives the week's slots through edits, deletions and the passing of time", async () => {
  const g = governed();
  const blackouts = [{ days: 'sat,sun', from: '00:00', to: '23:59' }];
  await g.apply({ id: 'daily', schedule: { cron: '0 3 * * *', blackouts } });
  for (const id of ['moved', 'gone']) await g.apply({ id, schedule: { cron: '0 4 * * *' } });
  await g.apply({ id: 'moved', schedule: { cron: '30 5 * * MON' } });
  await g.ok('deleteTemplate', { id: 'gone' });
  for (const waitMs of [2 * MINUTE, 9 * DAY]) {
    await g.s.clock.sleep(waitMs);
    await housekeeping(g.s, 'us-east-1');
    const { items } = await g.ok('upcoming');
    const counts = items.map(({ id, slots }) => [id, slots.length, slots.filter(({ skipped }) => skipped).length]);
    expect(counts.sort()).toEqual([
      ['daily', 7, 2],
      ['moved', 1, 0],
    ]);
  }
  expect(await g.s.table.query({ partition: 'templates-due' })).toHaveLength(2);
});

it('gives the soonest templates first, and says how far the week is complete', async () => {
  const g = governed();
  for (let minute = 59; minute >= 0; minute--)
    await g.apply({ id: `t${59 - minute}`, schedule: { cron: `${minute} 3 * * WED` } });
  const [first, second] = await g.all('upcoming', {});
  expect([first.items.length, second.items.length]).toEqual([50, 10]);
  expect(first.completeUntil).toBe(first.items.at(-1).slots[0].at);
  expect(second.items[0].slots[0].at).toBe(first.completeUntil + MINUTE);
});

it('moves a finding from the open list to the closed one and back, and lets a result go stale', async () => {
  const g = governed({ policy: { apps: { untested: { deployments: [], logGroups: [] } } } });
  const metric = { namespace: 'Shop', name: 'Errors', stat: 'Average', period: '1s', lag: '1s' };
  const source = sourceOf({ observability: { assertion: [{ metric, operator: '<', threshold: 0.5 }] } });
  const faulted = (at) =>
    [...g.s.fleet.hosts.values()].some(({ history }) =>
      history.some(({ from, to }) => from <= at && at < (to ?? Infinity)),
    );
  const counts = async (breaks) => {
    g.s.metrics.valueAt = (_, at) => Number(breaks && faulted(at));
    await g.s.clock.sleep(10 * MINUTE);
    await g.run({ source });
    return Promise.all(['open', 'closed'].map(async (state) => (await g.ok('listFindings', { state })).items.length));
  };
  expect([await counts(true), await counts(false), await counts(true)]).toEqual([
    [1, 0],
    [0, 1],
    [1, 0],
  ]);
  const services = async () => (await g.all('listServices', { limit: 1 })).flatMap(({ items }) => items);
  expect(await services()).toMatchObject([
    { app: 'orders', tried: { 'cpu-stress': { verdict: 'failed', stale: false } } },
    { app: 'untested', score: null },
  ]);
  await g.s.clock.sleep(91 * DAY);
  expect((await services())[0].tried['cpu-stress'].stale).toBe(true);
});

it("keeps a run's samples unbroken from before the fault into it", async () => {
  const metric = { namespace: 'Shop', name: 'Errors', stat: 'Average', period: '1s', lag: '5s' };
  const source = sourceOf({ observability: { assertion: [{ metric, operator: '<', threshold: 0.5 }] } });
  const run = await governed().run({ source });
  const times = Object.values(run.samples)[0]
    .map(([at]) => at)
    .filter((at) => at < run.steps[0].liveAt + 5000);
  expect(times.length).toBeGreaterThan(30);
  expect(new Set(times.slice(1).map((at, index) => at - times[index]))).toEqual(new Set([1000]));
});
