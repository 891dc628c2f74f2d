import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { findingOf } from '../../../shared/results/finding.ts';
import { listFindings } from '../../../shared/results/findings.ts';
import { recordResults } from '../../../shared/results/record.ts';
import { listScores, withRun } from '../../../shared/results/scores.ts';
import { noteDeployment } from '../../../shared/triggers/deployment-state.ts';
import { measure } from '../../../shared/verdict/measures.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { selector, specOf } from '../../support/memory/specs.ts';
import { breaksAt, hostsOf, run } from '../run/given.ts';

const wide = (instances) => ({ targets: [selector({ instances })] });

test('repeats join one finding, and only a pass that is as wide closes it', async () => {
  const s = memoryServices({ hosts: 10, policy: { opsCenter: true } });
  breaksAt(s, 3);
  await run(s, wide(3));
  await recordResults(s, await run(s, wide(6)));
  await run(s, wide(2));
  const [finding, ...others] = await listFindings(s, {});
  expect(others).toEqual([]);
  expect(finding).toMatchObject({
    priority: 'P0',
    occurrences: 2,
    targets: 3,
    recommendation: expect.stringContaining('health checks'),
  });
  expect([...s.opsCenter.items.values()]).toMatchObject([{ severity: 1, state: 'open' }]);

  breaksAt(s, 99);
  const pass = await run(s, wide(3));
  expect(await listFindings(s, {})).toEqual([]);
  expect(await listFindings(s, { all: true })).toMatchObject([{ closed: { runId: pass.id } }]);
  expect([...s.opsCenter.items.values()]).toMatchObject([{ state: 'resolved' }]);
  expect(s.outbox.events.map(({ detailType }) => detailType)).toEqual(
    expect.arrayContaining(['Finding Opened', 'Finding Repeated', 'Finding Closed']),
  );
});

test('a service that does not come back is a P0', async () => {
  const s = memoryServices({ hosts: 1 });
  hostsOf(s)[0].recovers = false;
  await run(s);
  expect(await listFindings(s, { app: 'orders' })).toMatchObject([
    { priority: 'P0', title: 'orders does not recover from process-pause (shop) on 1 host' },
  ]);
});

test('a finding about pods says pods', async () => {
  const s = memoryServices();
  breaksAt(s, 1);
  const view = await run(s);
  const onPods = { ...view, targets: view.targets.map((target) => ({ ...target, pod: {} })) };
  expect(findingOf(onPods, view.plan.steps[0], 0).title).toBe(
    'orders does not withstand process-pause (shop) on 1 pod',
  );
});

test('a regression names the deployment that came before it', async () => {
  const s = memoryServices();
  const { measures } = await run(s);
  await s.clock.sleep(1000);
  await noteDeployment(s, {
    source: 'codedeploy',
    application: 'orders',
    id: 'd-42',
    state: 'succeeded',
    at: s.clock.now(),
  });
  await s.clock.sleep(1000);
  breaksAt(s, 1);
  await run(s);
  await run(s, { assertions: [] });
  const [service] = await listScores(s);
  expect(service.trend.map(({ verdict }) => verdict)).toEqual(['passed', 'failed']);
  expect(service.regressions).toMatchObject([{ template: 'pause', from: measures.score, deployment: { id: 'd-42' } }]);
  expect(service.neverTried).toContain('cpu-stress');
  expect(service.neverTried).not.toContain('process-pause');
});

test.each(['noop', 'traffic-record'])('%s earns a service no score, and is no gap in its coverage', async (type) => {
  const s = memoryServices({ hosts: 3 });
  const view = await run(s);
  const before = await listScores(s);
  expect(before[0].neverTried).not.toContain(type);
  await recordResults(s, { ...view, id: 'run-other', template: 'harmless', faults: [type] });
  expect(await listScores(s)).toEqual(before);
});

const stepFacts = fc.record({
  breached: fc.array(fc.boolean(), { minLength: 3, maxLength: 3 }),
  blip: fc.boolean(),
  recoverMs: fc.option(fc.nat(20_000)),
});

/** Runs the steps until one fails, as the pipeline does. */
function scoreOf(facts) {
  const fails = ({ breached, recoverMs }) => breached.includes(true) || recoverMs === null;
  const ran = facts.slice(0, facts.findIndex(fails) + 1 || undefined);
  const steps = ran.map((step, index) => ({
    index,
    hosts: { host: { injectedAt: 0, effects: [{ exposure: {} }], ended: { at: 1000, cause: 'duration' } } },
    checks: step.breached.map((breached) => ({ state: breached ? 'breached' : 'held', blips: step.blip ? [{}] : [] })),
    trafficImpact: { total: 4, failed: 1 + step.breached.filter(Boolean).length, slow: 0 },
    recoveredAt: step.recoverMs === null ? undefined : 1000 + step.recoverMs,
    outcome: { verdict: fails(step) ? 'failed' : 'passed' },
  }));
  const plan = { steps: facts.map(() => ({ targetIds: ['host'], radiusPercent: 1 })) };
  return measure({ spec: specOf(), plan, steps, samples: {} }, steps.at(-1).outcome.verdict).score;
}

test("a run's score stays within 0 to 100, and one more failure never raises it", async () => {
  const property = fc.property(
    fc.array(stepFacts, { minLength: 1, maxLength: 5 }),
    fc.nat(),
    fc.nat(3),
    fc.nat(5),
    (facts, at, check, healthy) => {
      for (const step of facts.slice(0, healthy))
        Object.assign(step, { breached: [false, false, false], recoverMs: step.recoverMs ?? 0 });
      const worse = structuredClone(facts);
      const step = worse[at % facts.length];
      if (check === 3) step.recoverMs = null;
      else step.breached[check] = true;
      expect(scoreOf(worse)).toBeGreaterThanOrEqual(0);
      expect(scoreOf(worse)).toBeLessThanOrEqual(scoreOf(facts));
      expect(scoreOf(facts)).toBeLessThanOrEqual(100);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a failure never raises a service's score", async () => {
  const runs = fc.array(
    fc.record({ template: fc.constantFrom('a', 'b', 'c'), runScore: fc.nat(100), days: fc.nat(60) }),
    { size: 'medium' },
  );
  const property = fc.property(runs, (history) => {
    let [board, at] = [{ trend: [], latest: [], tried: {} }, 0];
    for (const { template, runScore, days } of history) {
      at += days * 86_400_000;
      const before = board.trend.at(-1)?.serviceScore ?? 100;
      board = withRun(
        board,
        { runId: String(at), template, at, runScore, verdict: runScore < 70 ? 'failed' : 'passed' },
        null,
      );
      expect(board.trend.at(-1).serviceScore).toBeLessThanOrEqual(runScore < 70 ? before : 100);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});
