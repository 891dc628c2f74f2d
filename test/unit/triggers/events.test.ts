import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../../shared/units/duration.ts';
import { governed, iso, sampleEvent } from '../../support/governed.ts';

const onDeploy = (fields) => ({ triggers: [{ on: 'deploy', source: 'codedeploy', application: 'shop', ...fields }] });
const event = (name, at, detail) => ({
  ...sampleEvent(name),
  time: iso(at),
  detail: { ...sampleEvent(name).detail, ...detail },
});
const deployment = (g, deploymentId, state, offsetMs = 0) =>
  event('codedeploy', g.s.clock.now() + offsetMs, { deploymentId, state });
const ordersIsShop = {
  apps: { orders: { deployments: [{ source: 'codedeploy', application: 'shop' }], logGroups: [] } },
};

describe('a deployment', () => {
  it('triggers once, only on success, after a settle time longer than SQS could wait', async () => {
    const g = governed();
    await g.ready(onDeploy({ settle: '40m', group: 'shop-prod' }));
    await g.deliver(deployment(g, 'd-1', 'FAILURE'));
    await g.deliver(event('codedeploy', g.s.clock.now(), { deploymentGroup: 'shop-test' }));
    expect(await g.outcomes()).toEqual([]);
    const success = deployment(g, 'd-2', 'SUCCESS');
    await Promise.all([g.deliver(success), g.deliver(success)]);
    const runs = await g.drain();
    expect(runs).toMatchObject([{ verdict: 'passed', trigger: { deploymentId: 'd-2' } }]);
    expect(runs[0].startedAt).toBeGreaterThanOrEqual(Date.parse(success.time) + 40 * MINUTE);
  });

  it('leaves only the newest to run, in whatever order and however often events arrive', async () => {
    const order = fc.shuffledSubarray([0, 1, 2, 3, 4, 5, 0, 1, 3, 5], { minLength: 10 });
    await fc.assert(
      fc.asyncProperty(order, fc.boolean(), async (indexes, atOnce) => {
        const g = governed();
        await g.ready(onDeploy({ settle: '10m' }));
        const events = [0, 1, 2, 3, 4, 5].map((n) =>
          deployment(g, `d-${n >> 1}`, n % 2 ? 'SUCCESS' : 'START', (n - 6) * 1000),
        );
        if (atOnce) await Promise.all(indexes.map((index) => g.deliver(events[index])));
        else for (const index of indexes) await g.deliver(events[index]);
        const codes = (await g.drain()).map(
          (run) => `${run.trigger.deploymentId} ${run.verdict === 'passed' ? 'ran' : run.code}`,
        );
        expect(codes.sort()).toEqual(['d-0 superseded', 'd-1 superseded', 'd-2 ran']);
        expect(g.notices(/aborted|refused/)).toEqual([]);
      }),
      { seed: 7, numRuns: 25 },
    );
  });

  it('keeps runs off its service, but for the gate inside it', async () => {
    const g = governed({ policy: ordersIsShop });
    await g.apply();
    await g.deliver(deployment(g, 'd-1', 'START'));
    expect(await g.run()).toMatchObject({ verdict: 'refused', code: 'deploying' });
    expect((await g.run({ templateId: 'slow-orders', deploymentId: 'd-other' })).code).toBe('deploying');
    const gate = g.run({ templateId: 'slow-orders', deploymentId: 'd-1' });
    await g.s.clock.sleep(3000);
    await g.deliver(deployment(g, 'd-1', 'READY'));
    await g.housekeep();
    expect((await gate).verdict).toBe('passed');
  });

  it.each([
    ['three hours', (g) => g.s.clock.advance(3 * HOUR)],
    [
      'a later one has succeeded',
      (g) => Promise.all(['START', 'SUCCESS'].map((state) => g.deliver(deployment(g, 'd-2', state)))),
    ],
  ])('whose end was lost stops blocking after %s', async (_when, pass) => {
    const g = governed({ policy: ordersIsShop });
    await g.apply();
    await g.deliver(deployment(g, 'd-1', 'START', -MINUTE));
    expect((await g.run()).code).toBe('deploying');
    await pass(g);
    expect((await g.run()).verdict).toBe('passed');
  });

  it('aborts a run on its service, known by name alone, and no other', async () => {
    const g = governed();
    g.s.fleet.add({ app: 'cart' });
    await g.apply();
    await g.apply({ id: 'slow-cart', target: { app: 'cart', instance: 1 } });
    const running = Promise.all([g.run(), g.run({ templateId: 'slow-cart' })]);
    await g.s.clock.sleep(3000);
    await g.deliver(event('custom-deployment', g.s.clock.now(), { application: 'orders', state: 'started' }));
    expect(await running).toMatchObject([
      { verdict: 'aborted', code: 'deploying', cleanup: 'confirmed' },
      { verdict: 'passed' },
    ]);
  });

  it('triggers for each update of a stack, for a pipeline but not its stages, and not for a rollback', async () => {
    const g = governed();
    const sources = ['cloudformation', 'codepipeline', 'ecs'];
    await g.ready({ triggers: sources.map((source) => ({ on: 'deploy', source, application: 'shop' })) });
    const after = async (name, detail) => {
      g.s.clock.advance(MINUTE);
      await g.deliver(event(name, g.s.clock.now(), detail));
      return g.outcomes();
    };
    expect([await after('cloudformation'), await after('cloudformation')]).toEqual([['passed'], ['passed']]);
    expect([await after('codepipeline-stage'), await after('codepipeline')]).toEqual([[], ['passed']]);
    await after('ecs', {
      eventName: 'SERVICE_DEPLOYMENT_IN_PROGRESS',
      reason: 'circuit breaker: rolling back to 8301',
    });
    expect([await after('ecs'), await after('ecs', { deploymentId: 'ecs-svc/8303' })]).toEqual([[], ['passed']]);
  });

  it('reads no more of the table among 300 other templates', async () => {
    const itemsRead = async (others) => {
      const g = governed();
      await g.ready(onDeploy());
      const template = (n) =>
        JSON.stringify({
          id: `t-${n}`,
          target: { app: 'a', instance: 1 },
          faults: [{ type: 'noop', args: { duration: '5s' } }],
          ...onDeploy({ application: `app-${n}` }),
        });
      for (let from = 0; from < others; from += 100) {
        const text = Array.from({ length: 100 }, (_, n) => template(from + n)).join('\n---\n');
        await g.ok('apply', { source: { file: 'many.yaml', text, vars: {} } });
      }
      const { peek } = g.s.table;
      let count = 0;
      g.s.table.peek = (key) => ++count && peek.call(g.s.table, key);
      await g.deliver(deployment(g, 'd-1', 'SUCCESS'));
      return count;
    };
    expect(await itemsRead(300)).toBe(await itemsRead(0));
  });
});

describe('an alarm', () => {
  const onAlarm = (alarm, coolDown) => ({ triggers: [{ on: 'alarm', alarm, 'cool-down': coolDown }] });
  const raise = (g, alarmName) =>
    g.deliver(event('metric-alarm', g.s.clock.now(), { alarmName, state: { value: 'ALARM' } }));

  it('triggers once, and again only after its cool-down', async () => {
    const g = governed();
    await g.ready(onAlarm('cpu', '6h'));
    const seen = [];
    for (const hours of [2, 2, 5]) {
      g.s.clock.advance(hours * HOUR);
      await Promise.all([raise(g, 'cpu'), raise(g, 'cpu'), raise(g, 'other')]);
      seen.push(...(await g.outcomes()));
    }
    expect(seen).toEqual(['passed', 'cool-down', 'passed']);
  });

  it("starts nothing during or just after an experiment on the template's app", async () => {
    const g = governed();
    await g.ready(onAlarm('cpu', '1m'));
    g.s.clock.advance(HOUR);
    const running = g.run();
    await g.s.clock.sleep(3000);
    await raise(g, 'cpu');
    await running;
    g.s.clock.advance(10 * MINUTE);
    await raise(g, 'cpu');
    expect(await g.outcomes()).toEqual(['caused-by-experiment', 'caused-by-experiment']);
  });

  it("cannot bounce between two apps that raise each other's alarms", async () => {
    const g = governed();
    g.s.fleet.add({ app: 'cart' });
    await g.ready(onAlarm('orders-alarm', '1m'));
    await g.ready({ id: 'slow-cart', target: { app: 'cart', instance: 1 }, ...onAlarm('cart-alarm', '1m') });
    g.s.clock.advance(HOUR);
    await raise(g, 'orders-alarm');
    expect(await g.outcomes()).toEqual(['passed']);
    g.s.clock.advance(3 * MINUTE);
    await raise(g, 'cart-alarm');
    expect(await g.outcomes()).toEqual(['caused-by-experiment']);
  });
});
