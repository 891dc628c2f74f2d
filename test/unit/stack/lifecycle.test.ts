import { expect, test } from 'vitest';
import { UNSEALED } from '../../../shared/audit/store.ts';
import { startRun } from '../../../shared/run/start.ts';
import { viewRun } from '../../../shared/run/views.ts';
import { objectionTo } from '../../../shared/stack/lifecycle.ts';
import { tasks } from '../../support/memory/drive.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { requestFor, specOf } from '../../support/memory/specs.ts';
import { node, only, until, world } from '../kubernetes/given.ts';
import { begin, faultedHosts, hostsOf, run } from '../run/given.ts';

const exit = (Reach = []) => ({ Duty: 'clean-exit', Reach });
const ask = (s, request) => objectionTo(s, request, { region: 'us-east-1', until: s.clock.now() + 210_000 });
const deleteStack = (s) => ask(s, { RequestType: 'Delete', ResourceProperties: exit() });
const update = (s, from, to) =>
  ask(s, { RequestType: 'Update', OldResourceProperties: exit(from), ResourceProperties: exit(to) });

function stopping() {
  const s = memoryServices({ hosts: 1 });
  return { s, spec: only('ec2-stop', 60_000), isOn: () => hostsOf(s)[0].instance.state !== 'running' };
}

function draining() {
  const { s, cluster } = world();
  cluster.nodes[0].labels.squall = 'inject';
  const spec = { ...node('node-0'), ...only('node-drain', 60_000) };
  return { s, spec, isOn: () => cluster.nodes[0].cordonedBy !== undefined };
}

function onHost() {
  const s = memoryServices();
  return { s, spec: only('cpu-stress', 60_000, { load: 50 }), isOn: () => faultedHosts(s).length > 0 };
}

test.each([stopping, draining, onHost])('deletion waits for the undo, and seals the audit: %o', async (given) => {
  const { s, spec, isOn } = given();
  const { id } = await begin(s, spec);
  await until(s, isOn);
  expect(await deleteStack(s)).toBeUndefined();
  expect(isOn()).toBe(false);
  expect(await s.table.query({ partition: UNSEALED })).toEqual([]);
  const copy = JSON.parse(s.vault.objects.get(`runs/${id}/run.json`));
  expect(copy).toMatchObject({ verdict: 'aborted', code: 'kill-switch', cleanup: 'confirmed' });
  expect(await run(s, { ...spec, id: 'later' })).toMatchObject({ verdict: 'refused', code: 'kill-switch' });
});

test('deletion starts a stopped instance whose execution has died', async () => {
  const { s, spec, isOn } = stopping();
  const { id: runId } = await startRun(s, requestFor(s, specOf(spec)));
  for (const task of ['plan', 'baseline']) await tasks[task](s, { runId, task });
  void tasks.hold(s, { runId, task: 'hold' });
  await until(s, isOn);
  expect([await deleteStack(s), isOn()]).toEqual([undefined, false]);
  expect(await viewRun(s, runId)).toMatchObject({ cleanup: 'confirmed' });
});

test('deletion is refused until an instance that would not start runs again', async () => {
  const { s, spec, isOn } = stopping();
  const { id, ended } = await begin(s, spec);
  await until(s, isOn);
  s.fleet.start = () => Promise.reject(new Error('InsufficientInstanceCapacity'));
  expect(await deleteStack(s)).toContain(`still cleaning up: ${id}`);
  expect(await ended).toMatchObject({ cleanup: 'unconfirmed' });
  expect(await deleteStack(s)).toContain(`may still carry a fault: ${hostsOf(s)[0].instance.id}`);
  delete s.fleet.start;
  expect([await deleteStack(s), isOn()]).toEqual([undefined, false]);
});

test('a stack that was never used leaves its audit bucket empty, and lets no run in', async () => {
  const s = memoryServices();
  expect([await deleteStack(s), s.vault.objects.size]).toEqual([undefined, 0]);
  expect(await run(s)).toMatchObject({ verdict: 'refused', code: 'kill-switch' });
});

test.each([stopping, draining])('an update may not drop what the undo needs: %o', async (given) => {
  const { s, spec, isOn } = given();
  const { ended } = await begin(s, spec);
  await until(s, isOn);
  expect(await update(s, ['a'], ['a', 'b'])).toBeUndefined();
  expect(await update(s, ['a', 'b'], ['b', 'c'])).toContain('what this update drops: a.');
  expect(await update(s, ['b', 'c'], ['a', 'b']), 'the rollback').toBeUndefined();
  expect(await ended).toMatchObject({ cleanup: 'confirmed', verdict: 'passed' });
  expect(await update(s, ['a', 'b'], ['b', 'c'])).toBeUndefined();
});

test('a fault on a host holds back no update', async () => {
  const { s, spec, isOn } = onHost();
  const { ended } = await begin(s, { steps: [[{ ...spec.steps[0][0], durationMs: 20_000 }]] });
  await until(s, isOn);
  expect(await update(s, ['a'], [])).toBeUndefined();
  expect(await ended).toMatchObject({ verdict: 'passed' });
});

test('creation gives the alarm on the sweeper its first heartbeat', async () => {
  const s = memoryServices();
  await ask(s, { RequestType: 'Create', ResourceProperties: { Duty: 'first-heartbeat' } });
  expect(s.gauges.recorded).toEqual([{ name: 'SweeperHeartbeat', value: 1 }]);
});
