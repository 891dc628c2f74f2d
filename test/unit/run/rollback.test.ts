import { describe, expect, test } from 'vitest';
import { readChain } from '../../../shared/audit/store.ts';
import { abortRun } from '../../../shared/run/abort.ts';
import { finishTask } from '../../../shared/run/finish-task.ts';
import { holdTask } from '../../../shared/run/hold-task.ts';
import { storeKillSwitch } from '../../../shared/run/kill-state.ts';
import { engageKillSwitch, releaseKillSwitch } from '../../../shared/run/kill-switch.ts';
import { readLive } from '../../../shared/run/live.ts';
import { releaseHost } from '../../../shared/run/quarantine.ts';
import { markStopped, runKey } from '../../../shared/run/records.ts';
import { settle } from '../../../shared/run/settle.ts';
import { startRun } from '../../../shared/run/start.ts';
import { readStatus } from '../../../shared/run/status.ts';
import { sweep } from '../../../shared/run/sweep.ts';
import { viewRun } from '../../../shared/run/views.ts';
import { tasks } from '../../support/memory/drive.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { pause, requestFor, selector, specOf } from '../../support/memory/specs.ts';
import { begin, commandsOf, faultedHosts, hostsOf, injections, run, untilFaulted } from './given.ts';

const long = { steps: [[pause(60_000)]] };
const all = { targets: [selector({ percent: 100 })] };
const pull = { by: 'bob', reason: 'drill' };

function outage(s, port, method, ms) {
  const [works, until] = [s[port][method].bind(s[port]), s.clock.now() + ms];
  return {
    ...s[port],
    [method]: (...args) => (s.clock.now() < until ? Promise.reject(new Error('down')) : works(...args)),
  };
}

/** Hosts keep the bucket's own methods; only the control plane loses it. */
function failLeaseWrites(s, ms) {
  const { put } = outage(s, 'leases', 'put', ms);
  const direct = s.leases.put.bind(s.leases);
  s.leases.put = (key, ...rest) => (key.startsWith('leases/') ? put(key, ...rest) : direct(key, ...rest));
}

/** Brings a run to its fault, then lets the control plane die. */
async function abandoned(s, changes) {
  const { id } = await startRun(s, requestFor(s, specOf(changes)));
  for (const task of ['plan', 'baseline']) await tasks[task](s, { runId: id, task });
  await holdTask(s, { runId: id, task: 'hold' }, s.clock.now() + 3000);
  s.executions.started.set(id, 'ended');
  return id;
}

describe('the lease', () => {
  test.each([
    [4000, 'passed', 'held'],
    [12_000, 'aborted', 'lease-lost'],
  ])('%i ms without renewal: %s', async (ms, verdict, code) => {
    const s = memoryServices();
    const { ended } = await begin(s, long);
    await untilFaulted(s);
    failLeaseWrites(s, ms);
    expect(await ended).toMatchObject({ verdict, code, cleanup: 'confirmed' });
  });
});

test('a refusal that comes from a stalled task, after the injection, ends the run as aborted', async () => {
  const s = memoryServices();
  const { id, ended } = await begin(s, long);
  await untilFaulted(s);
  await markStopped(s, id, { verdict: 'refused', code: 'unanswered', reason: 'throttled' });
  expect(await ended).toMatchObject({ verdict: 'aborted', code: 'unanswered', cleanup: 'confirmed' });
});

test('A1: a host that lost its journal is quarantined, although its injection report never left it', async () => {
  const s = memoryServices({ hosts: 1 });
  const [host] = hostsOf(s);
  const put = s.leases.put.bind(s.leases);
  s.leases.put = async (key, ...rest) => (/injected$|ended$/.test(key) ? undefined : put(key, ...rest));
  host.revert = () => 'squall untouched no-journal';
  const view = await run(s, long);
  expect(injections(s)).toHaveLength(1);
  expect(view.cleanup).toBe('unconfirmed');
  expect((await readLive(s)).quarantined[host.instance.id].reason).toContain('no journal');
});

test("A1: an injection report that arrives with a revert's `untouched` is read before the step is settled", async () => {
  const s = memoryServices({ hosts: 1 });
  const put = s.leases.put.bind(s.leases);
  const delayedReports = [];
  s.leases.put = async (...args) => (/injected$|ended$/.test(args[0]) ? delayedReports.push(args) : put(...args));
  hostsOf(s)[0].revert = () => 'squall untouched -';
  const runId = await abandoned(s, long);
  const results = s.fleet.results.bind(s.fleet);
  s.fleet.results = async (commandId) => {
    const responses = await results(commandId);
    if (responses.some(({ output }) => output.includes('untouched'))) await put(...delayedReports[0]);
    return responses;
  };
  const stoppedRun = await markStopped(s, runId, { verdict: 'aborted', code: 'aborted', reason: '' });
  for (let waitMs = 1; waitMs > 0; waitMs = await settle(s, stoppedRun)) await s.clock.sleep(waitMs);
  expect(Object.values((await viewRun(s, runId)).steps[0].hosts)[0].injectedAt).toBeDefined();
});

describe('tiers of rollback', () => {
  test('a fault that its undo leaves on is judged until it is gone', async () => {
    const s = memoryServices();
    for (const host of hostsOf(s)) host.undoFails = 'ordinary';
    const rollback = { timeoutMs: 20_000, forceKill: true, recoverWithinMs: 60_000, postVerify: [] };
    const { ended } = await begin(s, { steps: [[pause(3000)]], rollback });
    await untilFaulted(s);
    const from = s.clock.now() + 10_000;
    s.metrics.valueAt = (_, at) => (at >= from && at < from + 4000 ? 0.5 : 0.001);
    expect(await ended).toMatchObject({ verdict: 'failed', code: 'breach', cleanup: 'confirmed' });
  });

  test('an undo that fails is forced once the timeout has passed', async () => {
    const s = memoryServices({ hosts: 1 });
    hostsOf(s)[0].undoFails = 'ordinary';
    const view = await run(s);
    expect(view.cleanup).toBe('confirmed');
    expect(Object.values(view.steps[0].hosts)[0].cleanup.by).toBe('forced revert');
    expect(injections(s)[0].to - view.steps[0].stoppedAt).toBeGreaterThanOrEqual(20_000);
  });

  test('a host that Run Command refuses does not keep the revert from the others', async () => {
    const s = memoryServices();
    const { ended } = await begin(s, all);
    const hosts = await untilFaulted(s, 4);
    for (const host of hosts) host.killAgent();
    hosts[1].powerOff('terminated');
    s.fleet.byId = outage(s, 'fleet', 'byId', 15_000).byId;
    const { steps } = await ended;
    expect(hosts.map(({ instance }) => steps[0].hosts[instance.id].cleanup.state)).toEqual([
      'clean',
      'gone',
      'clean',
      'clean',
    ]);
  });

  test('commands that never finish end in quarantine and a page, after a bounded wait', async () => {
    const s = memoryServices({ hosts: 1 });
    s.fleet.deliveryMs = () => Infinity;
    const view = await run(s);
    expect(view).toMatchObject({ verdict: 'inconclusive', code: 'host-silent', cleanup: 'unconfirmed' });
    expect(view.endedAt - view.createdAt).toBeLessThan(5 * 60_000);
    expect(commandsOf(s, 'revert').length).toBeGreaterThan(1);
    expect(s.outbox.notices).toMatchObject([{ page: true }]);
  });

  test('a task that keeps failing still ends in an undo', async () => {
    const s = memoryServices();
    const runId = await abandoned(s, long);
    await finishTask(s, { runId, task: 'finish', error: { Error: 'Error', Cause: '{"errorMessage":"boom"}' } });
    expect(await viewRun(s, runId)).toMatchObject({
      verdict: 'error',
      reason: 'Squall failed: boom',
      cleanup: 'confirmed',
    });
    expect(faultedHosts(s)).toEqual([]);
  });

  test('an audit that cannot be written stops an injection, but not a revert', async () => {
    const s = memoryServices();
    const { id, ended } = await begin(s, long);
    await untilFaulted(s);
    const put = s.table.put.bind(s.table);
    s.table.put = (key, ...rest) =>
      key.partition.startsWith('audit') ? Promise.reject(new Error('down')) : put(key, ...rest);
    await abortRun(s, id, { code: 'aborted', ...pull });
    await expect(ended).rejects.toThrow('audit the verdict');
    expect(injections(s)[0].to - injections(s)[0].from).toBeLessThan(1000);
    await expect(run(s)).rejects.toThrow('down');
    expect(injections(s)).toHaveLength(1);

    s.table.put = put;
    await s.clock.sleep(60_000);
    await sweep(s);
    expect((await readChain(s, `run:${id}`)).at(-1).action).toBe('verdict');
  });
});

describe('quarantine', () => {
  async function quarantine(s) {
    const { ended } = await begin(s);
    const [host] = await untilFaulted(s);
    host.powerOff('stopped');
    return { host, view: await ended };
  }

  test('lasts until the sweeper confirms the host', async () => {
    const s = memoryServices({ hosts: 1 });
    const { host, view } = await quarantine(s);
    expect(view.cleanup).toBe('unconfirmed');
    await sweep(s);
    expect(s.gauges.recorded).toContainEqual({ name: 'QuarantinedTargets', value: 1 });
    host.instance.state = 'running';
    expect(await run(s)).toMatchObject({ verdict: 'refused', code: 'quarantined' });
    for (let minute = 0; minute < 2; minute++) await s.clock.sleep(60_000).then(() => sweep(s));
    expect((await viewRun(s, view.id)).cleanup).toBe('confirmed');
    expect((await run(s)).verdict).toBe('passed');
  });

  test("a person can lift it, but cannot take a live run's lock", async () => {
    const s = memoryServices({ hosts: 1 });
    const { host, view } = await quarantine(s);
    expect(await releaseHost(s, host.instance.id, pull)).toBe(true);
    expect((await readChain(s, `run:${view.id}`)).at(-1)).toMatchObject({ action: 'host-released', actor: 'bob' });
    host.instance.state = 'running';
    const { ended } = await begin(s);
    await untilFaulted(s);
    expect(await releaseHost(s, host.instance.id, pull)).toBe(false);
    expect((await ended).verdict).toBe('passed');
  });
});

describe('the kill switch', () => {
  test('stops live runs, refuses queued and new ones until released, and is audited', async () => {
    const s = memoryServices();
    const live = await begin(s, { ...long, ...all, owner: 'team-orders' });
    const queued = await begin(s, { id: 'later' }, { startAt: s.clock.now() + 60_000 });
    await untilFaulted(s, 4);
    expect((await readStatus(s)).faulted).toHaveLength(4);
    const pulledAt = s.clock.now();
    await engageKillSwitch(s, pull);
    expect(Math.max(...injections(s).map(({ to }) => to)) - pulledAt).toBeLessThanOrEqual(500);
    expect(await live.ended).toMatchObject({ verdict: 'aborted', code: 'kill-switch', cleanup: 'confirmed' });
    expect(await run(s)).toMatchObject({ verdict: 'refused', code: 'kill-switch' });
    expect(s.outbox.notices[0]).toMatchObject({
      page: true,
      channels: ['oncall'],
      text: expect.stringContaining('team-orders'),
    });

    await releaseKillSwitch(s, { by: 'carol', reason: 'over' });
    expect(await queued.ended).toMatchObject({ verdict: 'refused', code: 'kill-switch' });
    expect((await run(s)).verdict).toBe('passed');
    expect(await readChain(s, 'system')).toMatchObject([
      { action: 'kill-switch-engaged', actor: 'bob', detail: { reason: 'drill' } },
      { action: 'kill-switch-released', actor: 'carol' },
    ]);
  });

  test('a run stops by itself when the kill function dies after its first write', async () => {
    const s = memoryServices();
    const { ended } = await begin(s, long);
    await untilFaulted(s);
    await storeKillSwitch(s, { ...pull, at: s.clock.now() });
    await s.clock.sleep(2500);
    expect(faultedHosts(s)).toEqual([]);
    expect(await ended).toMatchObject({ verdict: 'aborted', code: 'kill-switch', cleanup: 'confirmed' });
  });

  test('a run that is being planned, and so is not yet listed as live, refuses itself', async () => {
    const s = memoryServices();
    s.commands.currentRelease = () => storeKillSwitch(s, { ...pull, at: s.clock.now() }).then(() => 'memory');
    expect(await run(s)).toMatchObject({ verdict: 'refused', code: 'kill-switch' });
    expect(await readLive(s)).toMatchObject({ runs: {}, today: { runs: 0 } });
  });

  test('a release leaves a pull that came after it began', async () => {
    const s = memoryServices();
    await engageKillSwitch(s, pull);
    const remove = s.table.delete.bind(s.table);
    s.table.delete = async (key, revision) => {
      await engageKillSwitch(s, { by: 'dana', reason: 'again' });
      return remove(key, revision);
    };
    await expect(releaseKillSwitch(s, pull)).rejects.toMatchObject({ code: 'pulled-again' });
    expect((await readStatus(s)).killSwitch).toMatchObject(pull);
  });

  test('an inject that is in flight does nothing', async () => {
    const s = memoryServices();
    s.fleet.deliveryMs = (kind) => (kind === 'launch' ? 5000 : 10_000);
    const { ended } = await begin(s);
    while (commandsOf(s, 'launch').length === 0) await s.clock.sleep(50);
    await engageKillSwitch(s, pull);
    expect(await ended).toMatchObject({ verdict: 'aborted', cleanup: 'confirmed' });
    expect(injections(s)).toEqual([]);
  });

  test('with no state machine, it reverts silent hosts itself, the most disruptive fault first', async () => {
    const s = memoryServices({ hosts: 0 });
    const [mild, harsh] = ['a', 'b'].map((app) => s.fleet.add({ app }));
    const on = (app, type) => ({
      id: app,
      targets: [selector({ instances: 1 }, { app })],
      steps: [[{ ...pause(60_000), type }]],
    });
    await Promise.all([abandoned(s, on('a', 'noop')), abandoned(s, on('b', 'process-kill'))]);
    for (const host of [mild, harsh]) host.killAgent();
    await engageKillSwitch(s, pull);
    expect(commandsOf(s, 'revert').map(({ hostIds }) => hostIds)).toEqual([[harsh.instance.id], [mild.instance.id]]);
  });

  test('with no table, it still stops the leases', async () => {
    const s = memoryServices();
    await abandoned(s, long);
    s.table = outage(s, 'table', 'put', Infinity);
    await expect(engageKillSwitch(s, pull)).rejects.toThrow('down');
    await s.clock.sleep(500);
    expect(faultedHosts(s)).toEqual([]);
  });

  test('one damaged run keeps neither it nor the sweeper from the others', async () => {
    const s = memoryServices();
    s.fleet.add({ app: 'pay' });
    const damaged = await abandoned(s, {
      ...long,
      id: 'damaged',
      targets: [selector({ instances: 1 }, { app: 'pay' })],
    });
    const sound = await abandoned(s, long);
    await s.table.put(runKey(damaged), { ...(await s.table.get(runKey(damaged))).value, spec: null });
    await engageKillSwitch(s, pull);
    expect(faultedHosts(s)).toEqual([]);
    await sweep(s);
    expect((await viewRun(s, sound)).verdict).toBe('aborted');
  });
});

test('the sweeper finishes a run whose execution was stopped, and frees its locks', async () => {
  const s = memoryServices({ hosts: 1 });
  const id = await abandoned(s, long);
  expect((await run(s, { id: 'rival' })).code).toBe('locked');
  await sweep(s);
  expect(await viewRun(s, id)).toMatchObject({ verdict: 'aborted', code: 'interrupted', cleanup: 'confirmed' });
  expect((await run(s, { id: 'rival' })).verdict).toBe('passed');
});
