import { describe, expect, test } from 'vitest';
import { holdTask } from '../../../shared/run/hold-task.ts';
import { engageKillSwitch } from '../../../shared/run/kill-switch.ts';
import { previewPlan } from '../../../shared/run/preview.ts';
import { startRun } from '../../../shared/run/start.ts';
import { sweep } from '../../../shared/run/sweep.ts';
import { viewRun } from '../../../shared/run/views.ts';
import { driveRun, tasks } from '../../support/memory/drive.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { healthGuard, requestFor, selector, specOf } from '../../support/memory/specs.ts';
import { begin, hostsOf, run } from './given.ts';

const only = (type, durationMs = 20_000, args = {}) => ({ steps: [[{ type, args, durationMs }]] });
const states = (s) => hostsOf(s).map(({ instance }) => instance.state);
const evidence = (view) => view.steps[0].hosts[view.targets[0].id];

async function untilStopped(s) {
  for (let waited = 0; !states(s).includes('stopped') && waited < 600; waited++) await s.clock.sleep(100);
  return hostsOf(s).find(({ instance }) => instance.state === 'stopped');
}

test('ec2-stop stops the instance, and the run ends only when it runs again', async () => {
  const s = memoryServices({ hosts: 1 });
  const { ended } = await begin(s, only('ec2-stop'));
  expect(await untilStopped(s)).toBeDefined();
  const view = await ended;
  expect(view).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
  expect(evidence(view).effects).toMatchObject([{ proven: true, measured: 'stopped' }]);
  expect(states(s)).toEqual(['running']);
});

test('a stop that has no effect is inconclusive', async () => {
  const s = memoryServices({ hosts: 1 });
  s.fleet.stop = async () => {};
  expect(await run(s, only('ec2-stop'))).toMatchObject({ code: 'no-effect', cleanup: 'confirmed' });
});

test.each([
  [{ instanceStore: true }, 'instance store'],
  [{ spot: true }, 'Spot'],
  [{ passingPublicAddress: true }, 'Elastic IP'],
  [{ unusableKeys: ['arn:key'] }, 'arn:key'],
])('one instance with %j refuses the run before any is stopped', async (facts, words) => {
  const s = memoryServices({ hosts: 2 });
  hostsOf(s)[1].facts = facts;
  s.fleet.stop = () => expect.unreachable();
  const view = await run(s, { ...only('ec2-stop'), targets: [selector({ instances: 2 })] });
  expect(view).toMatchObject({ verdict: 'refused', code: 'unsupported', reason: expect.stringContaining(words) });
});

test('an instance that Auto Scaling replaces is said to be, and counts as gone', async () => {
  const s = memoryServices({ hosts: 0 });
  s.fleet.add({ app: 'orders', 'aws:autoscaling:groupName': 'orders-asg' });
  const { ended } = await begin(s, only('ec2-stop'));
  (await untilStopped(s)).powerOff('terminated');
  const view = await ended;
  expect(view.verdict).toBe('passed');
  expect(evidence(view)).toMatchObject({
    cleanup: { state: 'gone' },
    effects: [{ asked: expect.stringContaining('orders-asg') }],
  });
});

test("no other run faults the host that runs a run's guards", async () => {
  const s = memoryServices({ hosts: 1 });
  s.fleet.add({ app: 'pay' });
  const pay = { id: 'pay', targets: [selector({ instances: 1 }, { app: 'pay' })] };
  const { ended } = await begin(s, { ...only('ec2-stop', 600_000), guards: [healthGuard] });
  await untilStopped(s);
  expect(await run(s, pay)).toMatchObject({ verdict: 'refused', code: 'locked' });
  expect((await ended).verdict).toBe('passed');
  expect((await run(s, pay)).verdict).toBe('passed');
});

test("a slow stop that lands after someone else's is still undone", async () => {
  const s = memoryServices({ hosts: 1 });
  const stop = s.fleet.stop.bind(s.fleet);
  s.fleet.stop = async (id) => {
    hostsOf(s)[0].powerOff('stopped');
    s.clock.sleep(30_000).then(() => stop(id));
    return new Promise(() => {});
  };
  const { id } = await startRun(s, requestFor(s, specOf(only('ec2-stop'))));
  for (const task of ['plan', 'baseline']) await tasks[task](s, { runId: id, task });
  void holdTask(s, { runId: id, task: 'hold' }, s.clock.now() + 600_000);
  await untilStopped(s);
  // A second invocation takes over from the stalled one.
  expect((await driveRun(s, id)).cleanup).toBe('confirmed');
  await s.clock.sleep(60_000);
  expect(states(s)).toEqual(['running']);
});

test('an untouched host runs the guards, and a trip starts the instance early', async () => {
  const s = memoryServices({ hosts: 2 });
  for (const host of hostsOf(s)) host.guardHolds = () => !states(s).includes('stopped');
  const view = await run(s, { ...only('ec2-stop', 600_000), guards: [healthGuard] });
  expect(view).toMatchObject({ verdict: 'failed', code: 'guard-tripped', cleanup: 'confirmed' });
  expect(evidence(view).ended.exposureMs).toBeLessThan(10_000);
  expect(states(s)).toEqual(['running', 'running']);
  expect((await run(memoryServices({ hosts: 1 }), { ...only('ec2-stop'), guards: [healthGuard] })).code).toBe(
    'no-watcher',
  );
  expect((await run(memoryServices(), { ...only('ec2-stop'), guards: [healthGuard] })).verdict).toBe('passed');
});

test.each([
  ['the sweeper', sweep],
  ['the kill switch', (s) => engageKillSwitch(s, { by: 'bob', reason: '' })],
])('%s starts the instance when the run cannot', async (_, rescue) => {
  const s = memoryServices({ hosts: 1 });
  const { id: runId } = await startRun(s, requestFor(s, specOf(only('ec2-stop', 600_000))));
  for (const task of ['plan', 'baseline']) await tasks[task](s, { runId, task });
  await holdTask(s, { runId, task: 'hold' }, s.clock.now() + 6000);
  s.executions.started.set(runId, 'ended');
  expect(states(s)).toEqual(['stopped']);
  await rescue(s);
  await s.clock.sleep(5000);
  expect(states(s)).toEqual(['running']);
  await sweep(s);
  expect(await viewRun(s, runId)).toMatchObject({ verdict: 'aborted', cleanup: 'confirmed' });
});

test.each([3000, 30_000])(
  'ec2-reboot for %i ms is proven by a new boot id, once the host is back',
  async (durationMs) => {
    const s = memoryServices({ hosts: 1 });
    const view = await run(s, only('ec2-reboot', durationMs));
    expect(view).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    expect(hostsOf(s)[0]).toMatchObject({ boots: 2, cutOff: false });
  },
);

describe.each(['ec2-stop', 'ec2-reboot'])('A14: %s', (type) => {
  const SSHD = { port: 22, program: 'sshd' };
  const BEFORE = [SSHD, { port: 8080, program: 'gunicorn' }];
  const rollback = { timeoutMs: 20_000, forceKill: true, recoverWithinMs: 120_000, postVerify: [] };

  /** `getListenersAfter` receives the time in ms since the undo was confirmed. */
  async function runWithListeners(getListenersAfter, changes = {}) {
    const s = memoryServices({ hosts: 1 });
    const [host] = hostsOf(s);
    host.getListeners = () => BEFORE;
    const { id, ended } = await begin(s, { ...only(type), rollback, ...changes });
    while (host.reachable) await s.clock.sleep(100);
    host.getListeners = async () => getListenersAfter(s.clock.now() - evidence(await viewRun(s, id)).ended.at);
    return ended;
  }

  test('fails when a port does not listen again, and names it', async () => {
    const view = await runWithListeners(() => [SSHD]);
    expect(view).toMatchObject({ verdict: 'failed', code: 'not-recovered', cleanup: 'confirmed' });
    expect(view.reason).toContain('TCP port 8080 (gunicorn) listened before');
  });

  test('measures the time until the last port listens, and reports its exposure', async () => {
    const view = await runWithListeners((elapsedMs) => (elapsedMs < 30_000 ? [SSHD] : BEFORE));
    expect(view.verdict).toBe('passed');
    const { recovery, effects } = evidence(view);
    expect(recovery.afterMs).toBeGreaterThanOrEqual(30_000);
    expect(recovery.afterMs).toBeLessThan(35_000);
    expect(effects).toMatchObject([{ exposure: { affected: 1, eligible: 1, unit: 'targets' } }]);
  });

  test.each([
    ['never', () => undefined],
    ['only after recover-within', (elapsedMs) => (elapsedMs > 120_000 ? BEFORE : undefined)],
  ])('is inconclusive when the ports can be read %s', async (_, getListenersAfter) => {
    const view = await runWithListeners(getListenersAfter);
    expect(view).toMatchObject({ verdict: 'inconclusive', code: 'no-data', cleanup: 'confirmed' });
  });

  test('is refused when the ports cannot be read beforehand', async () => {
    const s = memoryServices({ hosts: 1 });
    hostsOf(s)[0].getListeners = () => undefined;
    s.fleet.stop = s.fleet.reboot = () => expect.unreachable();
    expect(await run(s, only(type))).toMatchObject({ verdict: 'refused', code: 'host-unreachable' });
  });

  test('reports its exposure from the undo when the step ends before a measurement', async () => {
    const s = memoryServices({ hosts: 1 });
    const { id, ended } = await begin(s, only(type, 600_000));
    const method = type.slice('ec2-'.length);
    const inject = s.fleet[method].bind(s.fleet);
    s.fleet[method] = async (instanceId) => {
      await inject(instanceId);
      await engageKillSwitch(s, { by: 'bob', reason: '' });
    };
    await ended;
    expect(evidence(await viewRun(s, id)).effects).toMatchObject([{ proven: true, exposure: { affected: 1 } }]);
  });
});

test('peers that are selected become addresses, and none is a refusal, never "all traffic"', async () => {
  const s = memoryServices({ hosts: 1 });
  const [a] = ['a', 'b'].map((zone) => s.fleet.add({ app: 'pay', squall: undefined }, zone));
  const plan = (peers) => previewPlan(s, specOf(only('network-loss', 5000, { percent: 5, peers })));
  expect((await plan(['10.9.0.0/16', { app: 'pay', zone: 'a' }])).plan.steps[0].faults[0].args.peers).toEqual([
    '10.9.0.0/16',
    a.instance.address,
  ]);
  expect((await plan({ app: 'nothing' })).refusal.code).toBe('no-peers');
});
