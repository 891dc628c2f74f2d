import { readFileSync } from 'node:fs';
import { beforeEach, expect, it } from 'vitest';
import { parsePolicy } from '../../shared/policy/parse.ts';
import { HOUR, MINUTE } from '../../shared/units/duration.ts';
import { BOB, governed, iso, sampleEvent } from '../support/governed.ts';

const id = 'orders-latency-weekly';
const sourceOf = (file) => ({
  file,
  text: readFileSync(new URL(`reference/${file}`, import.meta.url), 'utf8'),
  vars: {},
});
const HEALTHY = { 'orders-p99': 100, 'orders-error-rate': 0.001, 'orders-qps': 900 };
let g: ReturnType<typeof governed>;

/** A template that uses nearly every key, under the production preset, from `apply` to approval. */
beforeEach(async () => {
  g = governed({ hosts: 0, policy: parsePolicy(sourceOf('squall.yaml')).policy });
  for (let left = 9; left > 0; left--) g.s.fleet.add({ app: 'orders', version: left % 2 ? 'v2.3.1' : 'v2.3.0' });
  g.s.metrics.valueAt = ({ name }) => HEALTHY[name];
  await g.ok('apply', { source: sourceOf(`${id}.yaml`) });
  expect((await g.run({ templateId: id })).code).toBe('blackout');
  g.s.clock.advance(8 * HOUR);
  expect((await g.run({ templateId: id })).verdict).toBe('passed');
  expect((await g.ok('approve', { id }, BOB)).blockers).toEqual([]);
});

it('runs both faults at its weekly slot, on the hosts that it selects', async () => {
  const slot = await g.reachSlot(id);
  expect(iso(slot)).toBe('2027-01-09T19:00:00.000Z');
  await g.tick(slot, id);
  const [run] = await g.drain();
  expect(run).toMatchObject({ verdict: 'passed', cleanup: 'confirmed', faults: ['network-latency', 'cpu-stress'] });
  const chosen = run.targets.map((target) => g.s.fleet.hosts.get(target.id).instance);
  expect(chosen).toMatchObject(Array(2).fill({ zone: 'us-east-1a', tags: { version: 'v2.3.1' } }));
  await g.housekeep();
  expect(await g.problems()).toEqual([]);
});

it('finds that a deployment made the service slow under the first fault, and tells on-call', async () => {
  g.s.clock.advance(HOUR);
  const deployedAt = g.s.clock.now();
  g.s.metrics.valueAt = ({ name }, at) => {
    const faulted = [...g.s.fleet.hosts.values()].some(({ history }) =>
      history.some(({ from, to = Infinity }) => from > deployedAt && from <= at && at < to),
    );
    return name === 'orders-p99' && faulted ? 900 : HEALTHY[name];
  };
  const event = sampleEvent('codedeploy');
  await g.deliver({ ...event, time: iso(deployedAt) });
  const [run] = await g.drain();
  expect(run).toMatchObject({ verdict: 'failed', code: 'breach', step: 0, cleanup: 'confirmed' });
  expect(run.startedAt - deployedAt).toBeGreaterThanOrEqual(5 * MINUTE - 1000);
  expect(g.notices(/failed/)).toMatchObject([{ channels: ['oncall'] }]);
});
