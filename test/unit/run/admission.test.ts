import { expect, test } from 'vitest';
import { defaultPolicy } from '../../../shared/policy/defaults.ts';
import { previewPlan } from '../../../shared/run/preview.ts';
import { startRun } from '../../../shared/run/start.ts';
import { listRuns, viewRun } from '../../../shared/run/views.ts';
import { driveRun } from '../../support/memory/drive.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { pause, requestFor, scheduleOf, selector, specOf } from '../../support/memory/specs.ts';
import { begin, hostsOf, injections, run, untilFaulted } from './given.ts';

const production = defaultPolicy('production');
const on = (app, instances = 1, more = {}) => ({ id: app, targets: [selector({ instances }, { app })], ...more });

function fleetOf(apps, policy = {}) {
  const s = memoryServices({ hosts: 0, policy });
  for (const [app, count] of Object.entries(apps)) for (let n = 0; n < count; n++) s.fleet.add({ app });
  return s;
}

async function besides(s, first, second) {
  const { ended } = await begin(s, first);
  await untilFaulted(s);
  const view = await run(s, second);
  await ended;
  return view;
}

test('twenty templates racing for one service give one winner', async () => {
  const s = memoryServices({ hosts: 20 });
  const views = await Promise.all(Array.from({ length: 20 }, (_, n) => run(s, { id: `racer-${n}` })));
  expect(views.map(({ code }) => code).sort()).toEqual(['held', ...Array(19).fill('locked')]);
});

test('the same trigger twice gives one run', async () => {
  const s = memoryServices();
  const request = requestFor(s, specOf());
  const [a, b] = await Promise.all([startRun(s, request), startRun(s, request)]);
  expect([a.id === b.id, a.created !== b.created]).toEqual([true, true]);
  await driveRun(s, a.id);
  expect(await startRun(s, request)).toEqual({ id: a.id, created: false });
  expect((await listRuns(s, {})).items).toHaveLength(1);
});

test('a run that queues starts when the lock is free', async () => {
  const s = memoryServices();
  const views = await Promise.all(['a', 'b', 'c'].map((id) => run(s, { id }, { queue: true })));
  expect(views.map(({ verdict }) => verdict)).toEqual(['passed', 'passed', 'passed']);
});

test('a run whose wait runs out names what it waited for', async () => {
  const s = memoryServices();
  const { ended } = await begin(s, { id: 'long', steps: [[pause(60_000)]] });
  await untilFaulted(s);
  // The second pause is 1.1 s, which the state machine rounds up past the deadline.
  const now = s.clock.now();
  const waited = await run(s, {}, { queue: true, startAt: now - 10_000, startBy: now + 2500 });
  expect(waited).toMatchObject({ verdict: 'refused', code: 'locked' });
  await ended;
});

test('Forbid skips while the last run is live; Allow overlaps on other hosts, within the limit', async () => {
  const s = memoryServices({ policy: { limits: { ...production.limits, servicePercent: 50, fleetPercent: 100 } } });
  expect((await besides(s, {}, {})).code).toBe('locked');
  const allow = { schedule: scheduleOf({ concurrency: 'allow' }) };
  const { ended } = await begin(s, { ...allow, steps: [[pause(60_000)]] });
  await untilFaulted(s);
  const second = await begin(s, { ...allow, steps: [[pause(60_000)]] });
  await untilFaulted(s, 2);
  expect(await run(s, allow)).toMatchObject({
    code: 'limit-in-use',
    reason: expect.stringContaining('service-percent'),
  });
  expect([(await ended).verdict, (await second.ended).verdict]).toEqual(['passed', 'passed']);
});

test('exclusive-with holds in both directions', async () => {
  const s = fleetOf({ a: 1, b: 1 });
  const wary = on('a', 1, { exclusiveWith: ['b'] });
  expect((await besides(s, wary, on('b'))).code).toBe('exclusive');
  expect((await besides(s, on('b'), wary)).code).toBe('exclusive');
  expect((await besides(s, on('a'), on('b'))).code).toBe('held');
});

test('the production preset refuses before anything starts, naming the limit', async () => {
  const s = fleetOf({ a: 10, huge: 400 }, production);
  const refusal = async (changes) => (await previewPlan(s, specOf(changes))).refusal?.reason;
  expect(await refusal(on('a', 3))).toBeUndefined();
  expect(await refusal(on('a', 4))).toContain('service-percent: 4 of 10 hosts of a; at most 3');
  expect(await refusal(on('huge', 101))).toContain('targets-per-run');
  expect(await refusal(on('a', 10, { mode: 'observe' }))).toBeUndefined();
  expect(await refusal(on('a', 10, { steps: [[{ type: 'noop', args: {}, durationMs: 1000 }]] }))).toBeUndefined();
  expect((await run(s, { targets: [selector({ ramp: [10, 100] }, { app: 'a' })] })).code).toBe('over-limit');
  expect(injections(s)).toEqual([]);
});

test('the fleet limit counts all live runs together, and never comes to less than one', async () => {
  const s = fleetOf({ a: 1, b: 1 }, production);
  expect(await besides(s, on('a'), on('b'))).toMatchObject({
    code: 'limit-in-use',
    reason: expect.stringContaining('fleet-percent'),
  });
  expect(injections(s)).toHaveLength(1);
});

test('quotas limit concurrent runs and runs a day, in all and by team', async () => {
  const apps = Object.fromEntries(['a', 'b'].map((app) => [app, { team: 'shop', deployments: [], logGroups: [] }]));
  const limits = { ...defaultPolicy('staging').limits, runsPerDay: 3 };
  const s = fleetOf(
    { a: 1, b: 1, c: 1 },
    { apps, limits, teams: { shop: { concurrentRuns: 1, runsPerDay: 2, principals: [] } } },
  );
  expect((await besides(s, on('a'), on('b'))).code).toBe('quota');
  expect((await run(s, on('b'))).code).toBe('held');
  expect((await run(s, on('a'))).reason).toBe('The team shop has reached runs-per-day, 2');
  expect((await run(s, on('c'))).code).toBe('held');
  expect((await run(s, on('c'))).code).toBe('daily-quota');
  s.clock.advance(86_400_000);
  expect((await run(s, on('a'))).code).toBe('held');
});

test('sampling passes over a host whose SSM Agent is offline, but a named one refuses', async () => {
  const s = memoryServices();
  const [online, ...offline] = hostsOf(s);
  for (const host of offline) host.cutOff = true;
  expect((await run(s)).targets).toMatchObject([{ id: online.instance.id }]);
  const named = selector({ instances: 1 }, { ids: [offline[0].instance.id] });
  expect((await run(s, { targets: [named] })).code).toBe('host-unreachable');
});

test('only a slot that injected nothing is tried again', async () => {
  const slot = (s) => ({ trigger: { kind: 'schedule', key: 'slot', at: s.clock.now() } });
  const codesAfter = async (s) => {
    await run(s, { schedule: scheduleOf({ retry: 2 }) }, slot(s));
    for (const [id, state] of s.executions.started) if (state === 'running') await driveRun(s, id);
    return (await listRuns(s, {})).items.map(({ code }) => code);
  };
  expect(await codesAfter(memoryServices({ hosts: 0 }))).toEqual(['no-targets', 'no-targets', 'no-targets']);
  const s = memoryServices({ hosts: 1 });
  untilFaulted(s).then(() => Object.assign(s.metrics, { valueAt: () => undefined }));
  expect(await codesAfter(s)).toHaveLength(1);
});

test('history-limit trims old runs, and their triggers still count as delivered', async () => {
  const s = memoryServices({ hosts: 0 });
  const spec = specOf({ schedule: scheduleOf({ historyLimit: 2 }) });
  const requests = Array.from({ length: 5 }, () => requestFor(s, spec, { templateVersion: 1 }));
  const ids = [];
  for (const request of requests) {
    ids.unshift((await driveRun(s, (await startRun(s, request)).id)).id);
    s.clock.advance(1000);
  }
  const first = await listRuns(s, { limit: 1 });
  const second = await listRuns(s, { limit: 1, after: first.next });
  expect([first.items[0].id, second.items[0].id, second.next]).toEqual([ids[0], ids[1], null]);
  expect(await viewRun(s, ids[4])).toBeUndefined();
  expect((await startRun(s, requests[0])).created).toBe(false);
});
