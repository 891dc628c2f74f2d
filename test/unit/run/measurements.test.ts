import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isHealthCheckPath } from '../../../shared/protocol/probes.ts';
import { listFindings } from '../../../shared/results/findings.ts';
import { listScores } from '../../../shared/results/scores.ts';
import { hasRequestedCoverage } from '../../../shared/verdict/exposure.ts';
import { formatImpact } from '../../../shared/verdict/impact.ts';
import { judgeStep } from '../../../shared/verdict/judge.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { healthGuard, pause } from '../../support/memory/specs.ts';
import { begin, breaksAt, faultedHosts, hostsOf, injections, run, untilFaulted } from './given.ts';

const clientGuard = { ...healthGuard, url: 'http://orders.internal/products/1' };
const tcpGuard = { kind: 'tcp', host: '${target.address}', port: 8080, everyMs: 250, timeoutMs: 1000, failures: 2 };
const withGuard = (guard) => ({ guards: [guard], assertions: [], metrics: [] });

function createServices(hostSettings = {}, options = {}) {
  const services = memoryServices(options);
  for (const host of hostsOf(services)) Object.assign(host, hostSettings);
  return services;
}

describe('exposure', () => {
  test.each([
    [{ affected: 90, eligible: 100 }, 'held'],
    [{ affected: 89, eligible: 100 }, 'low-exposure'],
    [{ affected: 4, eligible: 4 }, 'low-exposure'],
    [{ affected: 0, eligible: 0, excluded: 40 }, 'low-exposure'],
    [{ affected: 2, eligible: 100, maxAffected: 2 }, 'held'],
    [{ affected: 20, eligible: 100, requestedShare: 0.3 }, 'held'],
    [{ affected: 2000, eligible: 10_000, requestedShare: 0.3 }, 'low-exposure'],
    [{ affected: 1, eligible: 1, unit: 'processes' }, 'held'],
    [{ affected: 1, eligible: 7, unit: 'processes' }, 'low-exposure'],
  ])('%j gives %s', async (exposure, code) => {
    const services = createServices({ exposure: { unit: 'requests', ...exposure } });
    expect(await run(services)).toMatchObject({ code });
  });

  test('the reason has the counts and the remedy', async () => {
    const exposure = { affected: 1, eligible: 200, unit: 'requests', remedy: 'Fault the port behind TLS.' };
    const { reason, measures } = await run(createServices({ exposure }));
    expect(reason).toMatch(/affected 1 of 200 requests, and the template requests 100%\. Fault the port behind TLS\./);
    expect(measures.score).toBeNull();
  });

  test('a fault that samples at the requested share is almost never judged to fall short', async () => {
    const samples = await fc.sample(fc.tuple(fc.integer({ min: 1, max: 99 }), fc.integer({ min: 10, max: 500 })), {
      seed: 1,
      numRuns: 2000,
    });
    let state = 1;
    const getRandom = () => {
      state = (state * 48_271) % 2_147_483_647;
      return state / 2_147_483_647;
    };
    const shortfalls = samples.filter(([percent, eligible]) => {
      const affected = Array.from({ length: eligible }, getRandom).filter((value) => value < percent / 100).length;
      return !hasRequestedCoverage({ affected, eligible, unit: 'requests', requestedShare: percent / 100 });
    });
    expect(shortfalls.length).toBeLessThan(4);
  });
});

describe('observation', () => {
  test.each([
    ['a health check whose probes reach the faulted process', healthGuard, { paths: ['through'] }, undefined],
    ['a health check that the fault slowed', healthGuard, { paths: [null], isLatencyRaised: true }, undefined],
    ["a client's URL", clientGuard, { paths: [null] }, undefined],
    ['a health check with no known path through the fault', healthGuard, { paths: [null] }, /is a health check/],
    [
      'a health check under a fault that also affects dependencies',
      healthGuard,
      { paths: ['partial'], isLatencyRaised: true },
      /calls to its dependencies/,
    ],
    ["a client's URL under such a fault", clientGuard, { paths: ['partial'] }, undefined],
    ['a URL that bypasses the fault', clientGuard, { paths: ['around'] }, /bypassed process-pause/],
    [
      'a URL that only other clients got to the faulted replica',
      clientGuard,
      { paths: ['others'], maxDelayMs: 4 },
      /sticky/,
    ],
    ['a URL that waited behind a caller with its own User-Agent', clientGuard, { paths: ['others'] }, undefined],
    ['a URL that a pause never slowed', clientGuard, { paths: [null], maxDelayMs: 4 }, /never slowed by process-pause/],
    ['a TCP connection to a paused server', tcpGuard, {}, /only opens a connection/],
    ['A5: every: 30s', { ...clientGuard, everyMs: 30_000 }, {}, /completed 0 probes/],
    ['A5: every: 5s and failures: 3', { ...clientGuard, everyMs: 5000, failures: 3 }, {}, /trips only after 3/],
    [
      'A5: timeout: 10s',
      { ...clientGuard, timeoutMs: 10_000 },
      { longestPendingMs: 7800 },
      /Shorten "timeout" \(10s\)/,
    ],
    ['timeout: 10s with no request left waiting', { ...clientGuard, timeoutMs: 10_000 }, {}, undefined],
  ])('%s', async (_, guard, guardObservation, reason) => {
    const view = await run(createServices({ guardObservation }), { ...withGuard(guard), steps: [[pause(8000)]] });
    if (reason) expect(view).toMatchObject({ code: 'checks-blind', reason: expect.stringMatching(reason) });
    else expect(view.verdict).toBe('passed');
  });

  test('a health check that one of two faults slowed is no evidence about the other', async () => {
    const latency = { type: 'network-latency', args: { latency: '100ms' }, durationMs: 5000 };
    const services = createServices({ guardObservation: { paths: ['through', null], isLatencyRaised: true } });
    const view = await run(services, { ...withGuard(healthGuard), steps: [[latency, pause()]] });
    expect(view).toMatchObject({ code: 'checks-blind', reason: expect.stringContaining('process-pause') });
  });

  test('an assertion carries the pass when the guard is blind', async () => {
    const view = await run(createServices({ guardObservation: { paths: [null] } }), { guards: [healthGuard] });
    expect(view.verdict).toBe('passed');
  });

  test.each([
    [0.5, {}, 'held'],
    [0.5, { failedCount: 1 }, 'checks-blind'],
    [0.1, {}, 'checks-blind'],
  ])('a guard under a fault on a share of %d, with %j, gives %s', async (requestedShare, guardObservation, code) => {
    const exposure = { affected: 1000 * requestedShare, eligible: 1000, unit: 'requests', requestedShare };
    expect(
      await run(createServices({ exposure, guardObservation }, { hosts: 1 }), withGuard(clientGuard)),
    ).toMatchObject({ code });
  });

  test.each([
    ['two scattered failures in 20 probes', 3, { failedCount: 2, streakCount: 2 }, 'checks-blind'],
    ['one outage that "failures" tolerates', 3, { failedCount: 8, streakCount: 1 }, 'held'],
    ['one failure in 400 probes', 3, { probeCount: 400, failedCount: 1, streakCount: 1 }, 'held'],
    ['20 probes for one host of 10', 10, {}, 'checks-blind'],
  ])('a guard on the whole service, with %s', async (_, hosts, guardObservation, code) => {
    expect(await run(createServices({ guardObservation }, { hosts }), withGuard(clientGuard))).toMatchObject({ code });
  });

  test('health endpoints are told from other paths', () => {
    const healthPaths = ['/health', '/healthz?full=1', '/actuator/health/', '/_ping', '/api/health-check', '/readyz'];
    expect(healthPaths.filter((path) => !isHealthCheckPath(path))).toEqual([]);
    expect(
      ['/', '', '/products/1', '/health/records/7', '/shipping', '/orders/1/status', '/?q=health'].filter(
        isHealthCheckPath,
      ),
    ).toEqual([]);
  });
});

describe('attribution', () => {
  test('A13: a breach under a fault that affected nothing stops the run, with no finding and no score', async () => {
    const services = createServices({ effectProven: false, exposure: { affected: 0, eligible: 0, unit: 'packets' } });
    breaksAt(services, 1);
    const view = await run(services, { steps: [[pause(60_000)]] });
    expect(view).toMatchObject({ verdict: 'inconclusive', code: 'unrelated-breach', measures: { score: null } });
    expect(injections(services).map(({ from, to }) => to - from < 10_000)).toEqual([true]);
    expect(await listFindings(services, { all: true })).toEqual([]);
    expect((await listScores(services, 'orders'))[0].score).toBeNull();
  });

  test("a breach after the death of an HTTP fault's agent and proxy opens no finding", async () => {
    const services = createServices();
    const { ended } = await begin(services, {
      steps: [[{ type: 'http-delay', args: { port: 80, delay: '50ms' }, durationMs: 60_000 }]],
    });
    const [host] = await untilFaulted(services);
    host.killAgentAndWatchdog();
    breaksAt(services, 1);
    expect(await ended).toMatchObject({ verdict: 'inconclusive', code: 'fault-ended-early' });
    expect(await listFindings(services, { all: true })).toEqual([]);
  });

  test.each([[{ affected: 0, eligible: 0, excluded: 1, unit: 'requests' }], [undefined]])(
    'a breach stands with the exposure %j',
    async (exposure) => {
      const services = createServices({ exposure });
      breaksAt(services, 1);
      expect(await run(services)).toMatchObject({ verdict: 'failed' });
    },
  );
});

test.each([
  [3, 200, 'failed'],
  [2, 100, 'passed'],
  [3, 400, 'passed'],
])('%d scattered failures in %d generated requests give %s under the default check', async (failed, total, verdict) => {
  const { spec, plan, steps } = await run(createServices());
  const withDefaultCheck = { ...spec, assertions: [{ ...spec.assertions[0], limitsTotal: true }] };
  const trafficImpact = { source: 'traffic', failed, total, slow: 0, durationMs: 5000, maxLatencyMs: 5 };
  expect(judgeStep(withDefaultCheck, plan.steps[0], { ...steps[0], trafficImpact }).verdict).toBe(verdict);
  expect(judgeStep(spec, plan.steps[0], { ...steps[0], trafficImpact }).verdict).toBe('passed');
});

test('the impact is in the result, the notice and the event', async () => {
  const services = createServices();
  for (const host of hostsOf(services)) host.guardHolds = () => host.faults.size === 0;
  const view = await run(services, withGuard(clientGuard));
  expect(formatImpact(view.impact)).toBe('2 of 2 guard probes failed over 0.5 s');
  expect(services.outbox.notices.at(-1).text).toContain('Impact: 2 of 2 guard probes failed over 0.5 s');
  expect(services.outbox.events.at(-1).detail.impact).toMatchObject({ failed: 2, total: 2 });
});

describe('a host that falls silent', () => {
  test('A2: is reverted within 20 s', async () => {
    const services = createServices();
    const { ended } = await begin(services, { steps: [[pause(120_000)]] });
    const [host] = await untilFaulted(services);
    await services.clock.sleep(4000);
    host.killAgentAndWatchdog();
    expect(await ended).toMatchObject({ verdict: 'inconclusive', code: 'host-silent', cleanup: 'confirmed' });
    expect(host.history[0].to - host.history[0].orphanedAt).toBeLessThan(20_000);
  });

  test('A1: is quarantined, and never untouched, when it has lost its journal', async () => {
    const services = createServices();
    const { ended } = await begin(services, { steps: [[pause(120_000)]] });
    const [host] = await untilFaulted(services);
    host.killAgentAndWatchdog();
    host.hasLostJournal = true;
    const view = await ended;
    expect(view.cleanup).toBe('unconfirmed');
    expect(view.steps[0].hosts[host.instance.id].cleanup.state).toBe('dirty');
    expect(faultedHosts(services)).toEqual([host]);
  });
});

describe('a fault that makes clients reconnect', () => {
  const steps = [[{ type: 'http-error', args: { port: 8080 }, durationMs: 5000 }]];

  function failAfterReconnection(services, durationMs) {
    services.metrics.valueAt = (_, at) =>
      hostsOf(services).some(({ reconnectedAt }) => at >= reconnectedAt - 1000 && at < reconnectedAt + durationMs)
        ? 0.5
        : 0;
  }

  test('starts only once the checks hold again', async () => {
    const services = createServices({ openConnectionCount: 3 });
    failAfterReconnection(services, 4000);
    expect(await run(services, { steps })).toMatchObject({ verdict: 'passed' });
    const host = hostsOf(services).find(({ history }) => history.length > 0);
    expect(host.history[0].from).toBeGreaterThan(host.reconnectedAt + 4000);
  });

  test('never starts if they do not', async () => {
    const services = createServices({ openConnectionCount: 3 });
    failAfterReconnection(services, Infinity);
    expect(await run(services, { steps })).toMatchObject({
      verdict: 'inconclusive',
      code: 'unhealthy',
      cleanup: 'confirmed',
    });
    expect(injections(services)).toEqual([]);
  });
});
