import { expect, test } from 'vitest';
import { capacityRecovery } from '../../../shared/faults/kubernetes/capacity.ts';
import { readinessKey } from '../../../shared/kubernetes/readiness.ts';
import { engageKillSwitch } from '../../../shared/run/kill-switch.ts';
import { readStatus } from '../../../shared/run/status.ts';
import { sweep } from '../../../shared/run/sweep.ts';
import { REPLACED_AFTER_MS } from '../../support/memory/cluster.ts';
import { begin, commandsOf, hostsOf, run } from '../run/given.ts';
import { evidence, node, only, pods, until, world } from './given.ts';

const faulted = ({ agents }) => [...agents.values()].filter(({ faults }) => faults.size > 0);
const drain = { ...node('node-0'), ...only('node-drain', 60_000) };

function drainable(size) {
  const made = world(size);
  made.cluster.nodes[0].labels.squall = 'inject';
  return made;
}

function readyCheck(atLeast, forMs = 0, workload = 'deployment/orders') {
  const ready = { cluster: 'prod', namespace: 'shop', workload, atLeast };
  return { metrics: [], assertions: [{ kind: 'alarm', alarm: readinessKey(ready), ready, forMs }] };
}

test("a node's one revert confirms all of its pods", async () => {
  const { s, cluster } = world({ nodes: 1 });
  const [carrier] = hostsOf(s);
  carrier.undoFails = 'ordinary';
  const view = await run(s, pods(3));
  expect(view).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
  expect(commandsOf(s, 'launch')).toHaveLength(1);
  expect(new Set(commandsOf(s, 'revert').map(({ hostIds }) => hostIds.join()))).toEqual(new Set([carrier.instance.id]));
  expect(Object.values(view.steps[0].hosts).map(({ cleanup }) => cleanup.by)).toEqual(Array(3).fill('forced revert'));
  expect([faulted(cluster), carrier.history]).toEqual([[], []]);
});

test('on a silent node a replaced pod is gone, and one that is still there is quarantined until the node answers', async () => {
  const { s, cluster } = world({ nodes: 1, pods: 2 });
  const { ended } = await begin(s, pods(2));
  await until(s, () => faulted(cluster).length === 2);
  hostsOf(s)[0].cutOff = true;
  cluster.pods[0].uid = 'another of the same name';
  expect((await ended).steps[0].hosts['prod:shop:orders-0'].cleanup.state).toBe('gone');
  expect((await readStatus(s)).quarantined.map(({ id }) => id)).toEqual(['prod:shop:orders-1']);
  hostsOf(s)[0].cutOff = false;
  for (let round = 0; round < 2; round++) await s.clock.sleep(60_000).then(() => sweep(s));
  expect((await readStatus(s)).quarantined).toEqual([]);
});

test.each([
  ['not-opted-in', (cluster) => delete cluster.namespaces[0].labels.squall],
  ['deploying', (cluster) => Object.assign(cluster, { rollingOut: true })],
])('the next step does not begin when the namespace is %s', async (code, change) => {
  const { s, cluster } = world();
  const { ended } = await begin(s, { ...pods(1), steps: [...only('noop').steps, ...only('noop').steps] });
  await until(s, () => cluster.agents.size > 0);
  change(cluster);
  expect(await ended).toMatchObject({ verdict: 'aborted', code, steps: { length: 1 } });
});

test('pod-kill times the lack of capacity, also when that outlasts the step', async () => {
  for (const durationMs of [2000, 60_000]) {
    const { s, cluster } = world();
    const view = await run(s, { ...pods(1), ...only('pod-kill', durationMs) });
    expect(view).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    expect(evidence(view)).toMatchObject({ cleanup: { state: 'gone' }, capacityGapMs: REPLACED_AFTER_MS });
    expect([cluster.removals.length, s.fleet.commands.size]).toEqual([1, 0]);
  }
});

test.each([
  [10_000, 1000, 'lacked capacity for 1s'],
  [13_000, 3000, 'lacked capacity for 3s'],
  [9000, 0, 'needed no replacement'],
])('a pod that is ready since %i ms, in whole seconds, gives a gap of %i ms', async (readySince, gapMs, words) => {
  const { s, cluster } = world({ pods: 1 });
  Object.assign(cluster.pods[0], { readySince });
  const capacity = { cluster: 'prod', namespace: 'shop', workload: 'deployment/orders', labels: {}, ready: 1 };
  expect(await capacityRecovery(s, [capacity], 10_200)).toMatchObject({ gapMs, words: `deployment/orders ${words}` });
});

test('pod-kill fails when no replacement comes, and cannot pass when that is unknown', async () => {
  const { s, cluster } = world();
  cluster.replaces = false;
  expect(await run(s, { ...pods(1), ...only('pod-kill') })).toMatchObject({
    code: 'not-recovered',
    cleanup: 'confirmed',
  });

  const blind = world();
  const { ended } = await begin(blind.s, { ...pods(1), ...only('pod-kill') });
  await until(blind.s, () => blind.cluster.removals.length > 0);
  blind.s.kubernetes.workloads = () => Promise.reject(new Error('down'));
  expect(await ended).toMatchObject({ verdict: 'inconclusive', code: 'no-data' });
});

test('a disruption budget holds against eviction, and not against delete', async () => {
  const { s, cluster } = world();
  cluster.leastReady = 4;
  expect(await run(s, { ...pods(1), ...only('pod-kill') })).toMatchObject({
    verdict: 'refused',
    code: 'eviction-declined',
  });
  expect(cluster.removals).toEqual([]);
  expect(await run(s, { ...pods(1), ...only('pod-kill', 20_000, { method: 'delete' }) })).toMatchObject({
    verdict: 'passed',
  });
});

test('a drain evicts as the budget allows, and leaves what it may not move', async () => {
  const { s, cluster } = drainable();
  cluster.leastReady = 3;
  cluster.namespaces.push({ name: 'closed', labels: {} });
  for (const more of [{ namespace: 'closed' }, { workload: 'daemonset/logs' }, { workload: undefined }]) {
    cluster.addPod({ node: 'node-0', workload: 'deployment/other', ...more });
  }
  const view = await run(s, drain);
  expect(view).toMatchObject({ verdict: 'passed', cleanup: 'confirmed', apps: ['orders'] });
  expect(cluster.removals.map(({ name }) => name)).toEqual(['orders-0', 'orders-2']);
  expect(cluster.removals[1].at - cluster.removals[0].at).toBeGreaterThanOrEqual(REPLACED_AFTER_MS);
  expect(cluster.nodes[0]).toMatchObject({ cordonedBy: undefined, mark: undefined });
});

test("a drain leaves someone else's cordon in place", async () => {
  const { s, cluster } = drainable();
  const { ended } = await begin(s, drain);
  await until(s, () => cluster.removals.length === 2);
  await s.clock.sleep(2000);
  cluster.nodes[0].cordonedBy = 'another';
  expect(await ended).toMatchObject({ code: 'fault-ended-early', cleanup: 'confirmed' });
  expect(cluster.nodes[0]).toMatchObject({ cordonedBy: 'another', mark: undefined });
  expect(await run(s, drain)).toMatchObject({ verdict: 'refused', code: 'cordoned' });
});

test('a cordon whose answer was lost is still lifted', async () => {
  const { s, cluster } = drainable();
  const { changeNode } = s.kubernetes;
  s.kubernetes.changeNode = async (...args) =>
    (await changeNode(...args)) && (!args[2].cordoned || Promise.reject(new Error('reset')));
  expect(await run(s, drain)).toMatchObject({ code: 'inject-failed', cleanup: 'confirmed' });
  expect(cluster.nodes[0]).toMatchObject({ cordonedBy: undefined, revision: '111' });
});

test('the kill switch ends a drain, and the sweeper uncordons once the cluster is back', async () => {
  const { s, cluster } = drainable();
  cluster.leastReady = 3;
  const { ended } = await begin(s, drain);
  await until(s, () => cluster.removals.length === 1);
  const { changeNode } = s.kubernetes;
  s.kubernetes.changeNode = () => Promise.reject(new Error('down'));
  await engageKillSwitch(s, { by: 'alice', reason: '' });
  expect(await ended).toMatchObject({ code: 'kill-switch', cleanup: 'unconfirmed' });
  s.kubernetes.changeNode = changeNode;
  await sweep(s);
  expect([cluster.nodes[0].cordonedBy, cluster.removals.length, (await readStatus(s)).quarantined]).toEqual([
    undefined,
    1,
    [],
  ]);
});

test.each([
  [readyCheck({ percent: 75 }), 'held'],
  [readyCheck({ percent: 100 }), 'breach'],
  [readyCheck({ pods: 4 }, 10_000), 'held'],
  [readyCheck({ pods: 4 }, 3000), 'breach'],
  [readyCheck({ pods: 5 }), 'unhealthy'],
  [readyCheck({ pods: 1 }, 0, 'deployment/typo'), 'no-data'],
])('readiness as a check, case %#', async (check, code) => {
  expect(await run(world().s, { ...pods(1), ...only('pod-kill'), ...check })).toMatchObject({ code });
});
