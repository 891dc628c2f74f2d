import { median } from 'simple-statistics';
import { describe, expect, test } from 'vitest';
import { replay } from '../../../shared/checks/backtest.ts';
import { judgeMetric } from '../../../shared/checks/judge-metric.ts';
import { hosts, MIN, metric, perHost, relative, T0, template, wobble, world } from './world.ts';

const SEED = 1;
const sampleNormal = (...keys) => wobble(...keys, 1) + wobble(...keys, 2) + wobble(...keys, 3);

/** Seeded healthy series, by the index of the point. */
const FAMILIES = {
  uniform: (index) => 100 + 35 * wobble(index, SEED),
  normal: (index) => 100 + 15 * sampleNormal(index, SEED),
  'log-normal': (index) => 100 * Math.exp(0.25 * sampleNormal(index, SEED)),
  spiky: (index) => (100 + 5 * sampleNormal(index, SEED)) * (wobble(index, SEED, 7) > 0.9 ? 3 : 1),
  autocorrelated: (index) =>
    100 + [7, 5, 3, 2].reduce((sum, weight, lag) => sum + weight * sampleNormal(index - lag, SEED), 0),
  seasonal: (index) => (100 + 40 * Math.sin((2 * Math.PI * index) / 1440)) * (1 + 0.1 * sampleNormal(index, SEED)),
};

describe.each(Object.keys(FAMILIES))('%s noise with a baseline check', (family) => {
  const getValue = FAMILIES[family];
  const check = relative('baseline', { forMs: 3 * MIN });
  const points = Array.from({ length: 5000 }, (_, index) => [T0 + index * MIN, getValue(index)]);
  const history = { metric: metric('m'), points };
  const exclusions = { blackouts: [], experiments: [] };
  const trials = replay(template({ assertions: [check] }), [check], [history], exclusions, T0 + 300 * MIN).flatMap(
    (window) => window.trials,
  );
  const getShare = (judgements, state) => judgements.filter((result) => result.state === state).length / trials.length;
  const judgeScaled = (factor) =>
    trials.map(({ armed, view }) => {
      const scaled = view.faulted[0].points.map(([at, value]) => [at, value * factor]);
      const { state } = judgeMetric(armed, { ...view, faulted: [{ points: scaled, fresh: [] }] }, view.span);
      return { state, isBeyondLimit: median(scaled.map(([, value]) => value)) > armed.upper };
    });

  test('A12: at most 1% of healthy windows fail, and at most 10% are inconclusive', () => {
    const judgements = trials.map(({ judgement }) => judgement);
    expect(getShare(judgements, 'breached')).toBeLessThanOrEqual(0.01);
    expect(getShare(judgements, 'unknown')).toBeLessThanOrEqual(0.1);
  });

  test("A12: no window holds beyond the user's limit, and a doubling normally fails", () => {
    const judgements = [1.1, 1.25, 1.5, 2].flatMap(judgeScaled);
    expect(judgements.filter(({ state, isBeyondLimit }) => state === 'held' && isBeyondLimit)).toEqual([]);
    expect(getShare(judgeScaled(2), 'breached')).toBeGreaterThan(0.9);
  });
});

describe('a metric that repeats 60, 100, 140', () => {
  const getHealthyValue = (minute) => 100 + 40 * ((((minute % 3) + 3) % 3) - 1);
  const createWorld = (getFaultValue) =>
    world({
      assertions: [relative('baseline')],
      baselineMs: 12 * MIN,
      value: (minute) => (minute < 0 ? getHealthyValue(minute) : getFaultValue(minute)),
    });

  test("A12: the description shows the user's limit and the noise", async () => {
    const [armed] = (await createWorld(getHealthyValue).arm()).armed.assertions;
    expect(armed.upper).toBe(120);
    expect(armed.words).toContain('(baseline 100, at most 120, with noise reaching 198)');
  });

  test('A12: it holds and recovers when it is healthy', async () => {
    const fixture = createWorld(getHealthyValue);
    expect((await fixture.judge()).state).toBe('held');
    expect(await fixture.recover()).toHaveProperty('recoveredAt');
  });

  test('A12: a level between the two limits is too-noisy, during the fault and after it', async () => {
    const fixture = createWorld(() => 150);
    const reason = expect.stringMatching(/median of 150 .* at most 120, but its noise alone reaches 198\. Lengthen/);
    expect(await fixture.judge()).toMatchObject({ state: 'unknown', code: 'too-noisy', reason });
    expect((await fixture.recover()).outcome).toMatchObject({ verdict: 'inconclusive', code: 'too-noisy', reason });
  });

  test('A12: a long violation in a minority of the fault is too-noisy', async () => {
    const value = (minute) => (minute >= 3 && minute < 12 ? 150 : getHealthyValue(minute));
    const result = await world({ assertions: [relative('baseline')], faultMs: 30 * MIN, value }).judge();
    expect(result.code).toBe('too-noisy');
  });
});

test('A12: a violation shorter than `for` is transient, although it is most of the fault', async () => {
  const value = (minute) => (minute >= 0 && minute < 6 ? 200 : 100);
  expect((await world({ assertions: [relative('baseline', { forMs: 8 * MIN })], value }).judge()).state).toBe('held');
});

test.each(['baseline', 'control'])('A12: a noisy healthy service with a %s check starts and recovers', async (kind) => {
  const scope = { targets: hosts('a'), controls: hosts('b', 'c', 'd') };
  const outcomes = [];
  for (let seed = 0; seed < 40; seed++) {
    const check = relative(kind, { forMs: 3 * MIN });
    const value = (minute, { host = 'a' }) => 100 + 35 * wobble(minute, seed, host.charCodeAt(0));
    const metrics = [kind === 'control' ? perHost('m') : metric('m')];
    const fixture = world({ assertions: [check], postVerify: [check], metrics, scope, value });
    outcomes.push((await fixture.arm()).outcome ?? (await fixture.recover()).outcome);
  }
  expect(outcomes.filter((outcome) => outcome && outcome.code !== 'too-noisy')).toEqual([]);
  expect(outcomes.filter(Boolean).length).toBeLessThanOrEqual(4);
});

test("A12: a control check beyond the user's limit with too few points is too-noisy, not blind", async () => {
  const scope = { targets: hosts('a'), controls: hosts('b') };
  const value = (minute, { host }) => (host === 'a' && minute >= 0 ? 200 : 100);
  const options = { assertions: [relative('control')], metrics: [perHost('m')], scope, value, faultMs: 2 * MIN };
  expect(await world(options).judge()).toMatchObject({ state: 'unknown', code: 'too-noisy' });
});
