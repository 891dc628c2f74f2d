import { describe, expect, test } from 'vitest';
import { readChain } from '../../../shared/audit/store.ts';
import { readLocks } from '../../../shared/run/locks.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { healthGuard, pause, scheduleOf, selector } from '../../support/memory/specs.ts';
import { begin, breaksAt, commandsOf, faultedHosts, hostsOf, injections, run, untilFaulted } from './given.ts';

const three = { targets: [selector({ instances: 3 })] };

test('a run that passes is audited, announced and leaves nothing held', async () => {
  const s = memoryServices();
  const view = await run(s, three);
  expect(view).toMatchObject({
    verdict: 'passed',
    cleanup: 'confirmed',
    measures: { safeRadius: { targets: 3, percent: 75 } },
  });
  expect(injections(s).map(({ from, to }) => to - from)).toEqual([5000, 5000, 5000]);
  expect((await readChain(s, `run:${view.id}`)).map(({ action }) => action)).toEqual([
    'triggered',
    'injecting',
    'reverted',
    'verdict',
  ]);
  expect(s.outbox.events).toMatchObject([{ detailType: 'Run Finished', detail: { id: view.id, verdict: 'passed' } }]);
  expect(s.outbox.notices).toMatchObject([{ channels: [], page: false }]);
  expect((await readLocks(s)).size).toBe(0);
  expect(commandsOf(s, 'revert')).toEqual([]);
});

test('a breach ends the fault long before its time', async () => {
  const s = memoryServices();
  breaksAt(s, 1);
  const view = await run(s, { steps: [[pause(600_000)]] });
  expect(view).toMatchObject({ verdict: 'failed', code: 'breach', cleanup: 'confirmed' });
  expect(injections(s)[0].to - injections(s)[0].from).toBeLessThan(5000);
  expect(view.measures.timeToDetectMs).toBeGreaterThan(0);
  expect(s.outbox.notices[0].channels).toEqual(['oncall']);
});

test("the verdict tells of the whole breach, as the check's last word does", async () => {
  const s = memoryServices();
  breaksAt(s, 1);
  const { reason, steps } = await run(s, { steps: [[pause(600_000)]] });
  expect(reason).toBe(steps[0].checks[0].reason);
  expect(reason).not.toBe(steps[0].cut.reason);
});

test.each([
  ['a relapse during the rest', 0.5, 'unhealthy'],
  ['a metric that is lost during the rest', undefined, 'no-data'],
])('%s keeps a ramp from widening', async (_name, value, code) => {
  const s = memoryServices();
  s.metrics.valueAt = (_, at) => (at > (injections(s)[0]?.to ?? Infinity) + 30_000 ? value : 0.001);
  const view = await run(s, { targets: [selector({ ramp: [25, 100] })], restMs: 60_000 });
  expect(view).toMatchObject({ verdict: 'inconclusive', code, reason: expect.stringContaining('before step 2') });
  expect(injections(s)).toHaveLength(1);
});

test('a guard that trips on one host stops the others within a second', async () => {
  const s = memoryServices();
  const { ended } = await begin(s, { ...three, guards: [healthGuard], steps: [[pause(600_000)]] });
  const [first] = await untilFaulted(s, 3);
  first.guardHolds = () => first.faults.size === 0;
  await s.clock.sleep(1001);
  expect(faultedHosts(s)).toEqual([]);
  expect(await ended).toMatchObject({ verdict: 'failed', code: 'guard-tripped' });
});

test('a shared guard runs on three hosts, and a per-host one on all', async () => {
  const s = memoryServices({ hosts: 5 });
  const own = { ...healthGuard, url: 'http://${target.address}:8080/' };
  await run(s, { targets: [selector({ percent: 100 })], guards: [healthGuard, own] });
  const duties = Object.values(injections(s)[0].plan.hosts).map(({ guards }) => guards);
  expect(duties).toEqual([[0, 1], [0, 1], [0, 1], [1], [1]]);
});

test("one host's refusal means that no host injects", async () => {
  const s = memoryServices();
  Object.assign(hostsOf(s)[2], { refusal: { code: 'missing-tool', reason: 'nft is missing' }, setupMs: 3000 });
  const view = await run(s, { targets: [selector({ percent: 100 })] });
  expect(view).toMatchObject({ verdict: 'refused', code: 'missing-tool', cleanup: 'confirmed' });
  expect(view.reason).toContain('nft is missing');
  expect(injections(s)).toEqual([]);
});

describe('unknown is never a pass', () => {
  test.each([
    ['no-effect', (s) => hostsOf(s).map((host) => Object.assign(host, { effectProven: false })), {}],
    ['no-data', (s) => Object.assign(s.metrics, { valueAt: () => undefined }), {}],
    ['no-check', () => {}, { assertions: [] }],
    ['observed', () => {}, { mode: 'observe' }],
    ['fault-ended-early', (s) => untilFaulted(s).then(([host]) => host.killAgent()), {}],
  ])('%s', async (code, arrange, changes) => {
    const s = memoryServices();
    arrange(s);
    expect(await run(s, changes)).toMatchObject({
      verdict: 'inconclusive',
      code,
      cleanup: 'confirmed',
      measures: { score: null },
    });
    expect(faultedHosts(s)).toEqual([]);
  });

  test('observing injects nothing, even when a check fails', async () => {
    const s = memoryServices();
    const from = s.clock.now() + 2000;
    s.metrics.valueAt = (_, at) => (at > from && at < from + 3000 ? 0.5 : 0.001);
    expect(await run(s, { mode: 'observe' })).toMatchObject({ verdict: 'inconclusive', code: 'check-would-fail' });
    expect(injections(s)).toEqual([]);
  });

  test('a service that stays down after the undo fails, with clean-up confirmed', async () => {
    const s = memoryServices({ hosts: 1 });
    hostsOf(s)[0].recovers = false;
    expect(await run(s)).toMatchObject({ verdict: 'failed', code: 'not-recovered', cleanup: 'confirmed' });
  });
});

test('a host that is replaced in mid-fault is gone, and the checks decide', async () => {
  const s = memoryServices();
  const { ended } = await begin(s, three);
  const [host] = await untilFaulted(s, 3);
  host.powerOff('terminated');
  const view = await ended;
  expect(view).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
  expect(view.steps[0].hosts[host.instance.id].cleanup.state).toBe('gone');
});

test('a ramp widens while the service holds, and names the last width that did', async () => {
  const s = memoryServices({ hosts: 10 });
  breaksAt(s, 6);
  const view = await run(s, { targets: [selector({ ramp: [1, 10, 30, 60, 100] })] });
  expect(view.plan.steps.map(({ targetIds }) => targetIds.length)).toEqual([1, 3, 6, 10]);
  expect(view.steps.map(({ outcome }) => outcome.verdict)).toEqual(['passed', 'passed', 'failed']);
  expect(view.measures.safeRadius).toEqual({ targets: 3, percent: 30 });
  expect(injections(s)).toHaveLength(10);
});

test('a ramp with no check never widens', async () => {
  const s = memoryServices();
  const view = await run(s, {
    targets: [selector({ ramp: [25, 100] })],
    assertions: [],
    steps: [[pause()], [pause()]],
  });
  expect(view.code).toBe('no-check');
  expect(injections(s)).toHaveLength(2);
});

test('a fault longer than a Lambda may live is handed over without losing its lease', async () => {
  const s = memoryServices();
  const view = await run(s, { steps: [[pause(20 * 60_000)]], metrics: [], assertions: [], guards: [healthGuard] });
  expect(view.verdict).toBe('passed');
  expect(commandsOf(s, 'launch')).toHaveLength(1);
});

test("the run's timeout undoes the fault", async () => {
  const s = memoryServices();
  const view = await run(s, { steps: [[pause(600_000)]], schedule: scheduleOf({ timeoutMs: 20_000 }) });
  expect(view).toMatchObject({ verdict: 'aborted', code: 'timeout', cleanup: 'confirmed' });
  expect(injections(s)[0].to - injections(s)[0].from).toBeLessThan(25_000);
});
