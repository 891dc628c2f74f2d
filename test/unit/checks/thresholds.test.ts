import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { pollIntervalMs } from '../../../shared/checks/watch.ts';
import { below, hosts, MIN, metric, perHost, T0, template, world } from './world.ts';

const during = (values) => (minute) => (minute >= 0 && minute < values.length ? values[minute] : 1);
const _ = undefined;
const onceLongAgo = (minute) => (minute === -20 * 1440 ? 1 : _);

describe('before the fault', () => {
  test('a healthy threshold is armed with no wait', async () => {
    const w = world({ assertions: [below(5)] });
    expect((await w.arm()).armed.assertions).toEqual([
      { check: below(5), words: 'healthy while m is below 5', upper: 5 },
    ]);
    expect(w.minute()).toBe(0);
  });

  test('a service that is already unhealthy is refused', async () => {
    const { outcome } = await world({ assertions: [below(5)], value: () => 9 }).arm();
    expect(outcome).toMatchObject({ verdict: 'refused', code: 'unhealthy' });
  });

  test('gaps that would be zeros prove nothing about a metric that never had a point', async () => {
    const metrics = [metric('m', { missing: 'zero' })];
    const { outcome } = await world({ assertions: [below(5)], metrics, value: () => _ }).arm();
    expect(outcome).toMatchObject({ verdict: 'inconclusive', code: 'no-data' });
    expect(outcome.reason).toContain('mistyped');
  });

  test("another host's point vouches for a metric that a new host has never had", async () => {
    const metrics = [{ ...perHost('m'), missing: 'zero' }];
    const value = (minute, { host }) => (host === 'old' ? onceLongAgo(minute) : _);
    const scope = { targets: hosts('new'), controls: hosts('old') };
    expect(await world({ assertions: [below(5)], metrics, value, scope }).arm()).toHaveProperty('armed');
  });

  test('a blip is waited out', async () => {
    const w = world({ assertions: [below(5, 3 * MIN)], value: (minute) => (minute === -3 ? 9 : 1) });
    expect((await w.arm()).armed).toBeDefined();
    expect(w.minute()).toBe(1);
  });

  test('no traffic is named as the cause, though it also empties the checked metric', async () => {
    const metrics = [metric('m'), metric('qps', { traffic: true })];
    const w = world({ assertions: [below(5)], metrics, value: (_m, { name }) => (name === 'qps' ? 0 : _) });
    expect((await w.arm()).outcome).toMatchObject({ verdict: 'inconclusive', code: 'no-traffic' });
  });
});

describe('the circuit breaker', () => {
  test('ends the fault when `for` is reached, and says the value, the limit and the length', async () => {
    const w = world({ assertions: [below(5, 3 * MIN)], value: (minute) => (minute >= 1 ? 9 : 1) });
    expect(await w.hold()).toEqual({ verdict: 'failed', code: 'breach', reason: 'm was 9 for 3m; healthy is below 5' });
    expect(w.minute()).toBe(6);
  });

  test('a partial Sum that reads low does not fail a lower limit', async () => {
    const assertions = [{ ...below(500), operator: '>' }];
    const w = world({
      assertions,
      metrics: [metric('m', { stat: 'Sum' })],
      value: (_m, at) => (at.partial ? 40 : 600),
    });
    expect(await w.hold()).toBeUndefined();
    expect((await w.judge()).state).toBe('held');
  });

  test.each([
    ['Sum', 0.25],
    ['Maximum', 0.25],
    ['Average', 3],
    ['p99', 3],
  ])('a %s over its limit ends the fault after %d minutes', async (stat, minutes) => {
    const w = world({ assertions: [below(5)], metrics: [metric('m', { stat })], value: (m) => (m >= 0 ? 9 : 1) });
    expect((await w.hold()).code).toBe('breach');
    expect(w.minute()).toBe(minutes);
  });

  test('fresh points with an undecided one between them are not on end', async () => {
    const w = world({
      assertions: [below(5, 2 * MIN)],
      metrics: [metric('m', { stat: 'Sum' })],
      value: during([9, 1, 9]),
    });
    expect(await w.hold()).toBeUndefined();
  });

  test('a metric that goes silent ends the fault', async () => {
    const w = world({ assertions: [below(5)], value: (minute) => (minute < 2 ? 1 : _) });
    expect(await w.hold()).toMatchObject({ verdict: 'inconclusive', code: 'lost-sight' });
    expect(w.minute()).toBe(6);
  });

  test.each([
    [1, undefined],
    [2, 'lost-sight'],
  ])('%d failed reads in a row give %s', async (failures, code) => {
    const w = world({ assertions: [below(5)] });
    await w.arm();
    const { read } = w.s.metrics;
    let left = failures;
    w.s.metrics.read = (...args) => (left-- > 0 ? Promise.reject(new Error('throttled')) : read(...args));
    expect((await w.hold())?.code).toBe(code);
  });

  test('ten minutes take 40 reads of a metric, and seconds are polled twice a second', async () => {
    const w = world({ assertions: [below(5)], metrics: [metric('m'), perHost('only-listed')] });
    await w.arm();
    w.reads.length = 0;
    await w.hold();
    expect(w.reads).toHaveLength(40);
    expect(pollIntervalMs(template({ metrics: [metric('m', { periodMs: 1000 })] }))).toBe(500);
  });

  test('a metric of each host is judged on each', async () => {
    const scope = { targets: hosts('a', 'b', 'c'), controls: hosts('d') };
    const value = (minute, { host }) => (host === 'd' || (host === 'b' && minute >= 0) ? 9 : 1);
    const stop = await world({ assertions: [below(5)], metrics: [perHost('m')], scope, value }).hold();
    expect(stop.reason).toBe('m on b was 9 for 1m; healthy is below 5');
  });
});

describe('the verdict', () => {
  test('waits for the last period of the fault', async () => {
    const w = world({ assertions: [below(5)], value: (minute, { partial }) => (minute === 9 && !partial ? 9 : 1) });
    expect(await w.hold()).toBeUndefined();
    expect(await w.judge()).toMatchObject({ state: 'breached', breaches: [{ from: T0 + 9 * MIN, to: T0 + 10 * MIN }] });
  });

  test('waits on for a point that is overdue', async () => {
    const w = world({ assertions: [below(5)], value: (minute, { now }) => (minute === 9 && now < 13 ? _ : 1) });
    expect((await w.judge()).state).toBe('held');
    expect(w.minute()).toBe(13);
  });

  test.each([
    ['a blip', [1, 9, 9, 1], 'held', 1],
    ['a gap too short to hide a breach', [1, _, _, 1], 'held', 0],
    ['a gap that could hide one', [1, _, _, _, 1], 'unknown', 0],
    ['a blip beside a gap', [1, 9, 9, _, 1], 'unknown', 1],
    ['unhealthy points with gaps between them', [9, _, 9, _, 9], 'breached', 0],
  ])('%s', async (_name, values, state, blips) => {
    const result = await world({ assertions: [below(5, 3 * MIN)], value: during(values) }).judge();
    expect([result.state, result.blips.length]).toEqual([state, blips]);
  });

  test.each([
    ['reaches `for` after it', [9, 9, 9], 'breached'],
    ['ends just short of `for`', [9, 9, 1, 9, 9, 9], 'held'],
    ['goes out of sight', [9, 9, _, _, _, _, _, _], 'unknown'],
  ])('a lapse that begins in the last minute of the fault and %s', async (_name, values, state) => {
    const value = during([...Array(9).fill(1), ...values]);
    expect((await world({ assertions: [below(5, 3 * MIN)], value }).judge()).state).toBe(state);
  });

  test('a `for` longer than one of the faults does not excuse an outage that goes on after it', async () => {
    const w = world({ assertions: [below(5, 3 * MIN)], faultMs: 2 * MIN, value: during([9, 9, 9, 9, 9, 9]) });
    expect(await w.judge()).toMatchObject({ state: 'breached', breaches: [{ from: T0, to: T0 + 2 * MIN }], blips: [] });
  });

  test('gaps are zeros only when the metric says so', async () => {
    const w = world({ assertions: [below(5)], metrics: [metric('m', { missing: 'zero' })], value: onceLongAgo });
    expect(await w.hold()).toBeUndefined();
    expect(await w.judge()).toMatchObject({ state: 'held', reason: 'm stayed at 0' });
  });

  test('a check that held with no traffic is unknown', async () => {
    const value = (minute, { name }) => (name === 'qps' && minute >= 0 ? 0 : 1);
    const w = world({ assertions: [below(5)], metrics: [metric('m'), metric('qps', { traffic: true })], value });
    expect(await w.judge()).toMatchObject({ state: 'unknown', code: 'no-traffic' });
  });

  test('whatever the missing points were, a check that held was not breached, and the breaker agrees', async () => {
    const points = fc.array(fc.constantFrom(1, 1, 1, 9, _), { minLength: 10, maxLength: 10 });
    const property = fc.asyncProperty(points, fc.integer({ min: 1, max: 4 }), async (values, needed) => {
      const w = world({ assertions: [below(5, needed * MIN)], value: during(values) });
      const stop = await w.hold();
      const { state } = await w.judge();
      const worstCase = values.map((value) => value ?? 9).join('');
      if (state === 'held') expect(worstCase).not.toContain('9'.repeat(needed));
      expect(state === 'breached').toBe(values.join('').includes('9'.repeat(needed)));
      if (stop?.code === 'breach') expect(state).toBe('breached');
    });
    await fc.assert(property, { seed: 35, numRuns: 200 });
  });
});

describe('recovery', () => {
  test('is dated from the first period of lasting health', async () => {
    const w = world({ assertions: [below(5)], value: (minute) => (minute >= 0 && minute < 12 ? 9 : 1) });
    expect((await w.recover()).recoveredAt).toBe(T0 + 12 * MIN);
  });

  test('fails when health comes after recover-within', async () => {
    const w = world({ assertions: [below(5)], value: (minute) => (minute >= 0 && minute < 15 ? 9 : 1) });
    await w.arm();
    w.s.clock.advance(60 * MIN);
    const reason = 'not recovered within 5m: m was 9 for 5m; healthy is below 5';
    expect((await w.recover()).outcome).toEqual({ verdict: 'failed', code: 'not-recovered', reason });
  });

  test('is inconclusive with no data', async () => {
    const w = world({ assertions: [below(5)], value: (minute) => (minute < 10 ? 1 : _) });
    expect((await w.recover()).outcome).toMatchObject({ verdict: 'inconclusive', code: 'no-data' });
  });

  test.each([
    [13, { recoveredAt: expect.any(Number) }],
    [Infinity, { outcome: { verdict: 'inconclusive', code: 'no-traffic' } }],
  ])('needs the requests to come back, here at minute %d', async (backAt, expected) => {
    const value = (minute, { name }) => Number(name === 'qps' && (minute < 10 || minute >= backAt));
    const w = world({ assertions: [below(5)], metrics: [metric('m'), metric('qps', { traffic: true })], value });
    expect(await w.recover()).toMatchObject(expected);
    expect(w.minute()).toBeGreaterThan(15);
  });

  test('post-verify must hold for its `for` on end', async () => {
    const postVerify = [below(5, 3 * MIN)];
    const steady = world({ postVerify });
    expect((await steady.recover()).recoveredAt).toBe(T0 + 10 * MIN);
    expect(steady.minute()).toBe(15);
    const flapping = world({ postVerify, value: (minute) => (minute % 2 ? 9 : 1) });
    expect((await flapping.recover()).outcome.code).toBe('not-recovered');
  });
});
