import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { baselineLimits } from '../../../shared/checks/baseline.ts';
import { timeKey } from '../../../shared/store/keys.ts';
import { DAY, MIN, metric, relative, T0, wobble, world } from './world.ts';

const check = (more) => relative('baseline', more);
const limits = async (value, more, options) =>
  (await world({ assertions: [check(more)], value, ...options }).arm()).armed.assertions[0];
const timeOfDay = (minute) => ((minute % 1440) + 1440) % 1440;

test('a steady metric gets the percentage as written, with no wait', async () => {
  const w = world({ assertions: [check({ direction: 'either' })], value: () => 100 });
  const [armed] = (await w.arm()).armed.assertions;
  expect(armed).toMatchObject({ baseline: 100, lower: 80, upper: 120 });
  expect(armed.words).toContain('(baseline 100, at least 80, at most 120)');
  expect(w.minute()).toBe(0);
});

test('a new metric is measured for the baseline first', async () => {
  const w = world({ assertions: [check()], value: (minute) => (minute >= -3 ? 100 : undefined) });
  expect((await w.arm()).armed.assertions[0].upper).toBe(120);
  expect(w.minute()).toBe(4);
});

test('ordinary noise is no breach, and a doubling is', async () => {
  const noisy = (factor) => (minute) => (100 + 35 * wobble(minute)) * (minute >= 0 ? factor : 1);
  expect((await world({ assertions: [check()], value: noisy(1) }).judge()).state).toBe('held');
  expect((await world({ assertions: [check()], value: noisy(2) }).hold()).reason).toMatch(/from a baseline of \d/);
});

test('a rise that comes at this time every day is expected', async () => {
  expect((await limits((minute) => (timeOfDay(minute) < 20 ? 300 : 100))).upper).toBe(360);
});

test("an incident an hour ago does not loosen the limit, nor does last week's higher level", async () => {
  expect((await limits((m) => (m > -90 && m < -40 ? 900 : 100) + wobble(m))).noise.upper.limit).toBeLessThan(122);
  expect((await limits((minute) => (minute < -1000 ? 500 : 100))).upper).toBe(120);
});

test('recurring bursts are no breach, and do not loosen the limit or hide a doubling', async () => {
  const value = (minute) =>
    (wobble(minute) < -0.5 ? 50 : 100) * (minute > -1000 && minute < -20 && -minute % 47 < 5 ? 2 : 1);
  const assertions = [check({ forMs: 2 * MIN })];
  expect((await limits(value, { forMs: 2 * MIN })).upper).toBe(120);
  const judgeRise = (minutes) =>
    world({ assertions, faultMs: 30 * MIN, value: (m) => (m >= 0 && m < minutes ? 200 : value(m)) }).judge();
  expect((await judgeRise(5)).state).not.toBe('breached');
  expect((await judgeRise(30)).state).toBe('breached');
});

test('blackouts and earlier experiments are left out', async () => {
  const value = (minute) => (minute >= -20 && minute < -4 ? 900 : 100);
  const blackouts = [{ kind: 'weekly', days: [1], fromMinute: 160, toMinute: 176, timezone: 'UTC' }];
  expect((await limits(value)).upper).toBe(1080);
  expect((await limits(value, {}, { blackouts })).upper).toBe(120);
  const w = world({ assertions: [check()], value });
  const span = { from: T0 - 20 * MIN, to: T0 - 4 * MIN };
  await w.s.table.put({ partition: 'faults#orders', sort: timeKey(span.to) }, span);
  expect((await w.arm()).armed.assertions[0].upper).toBe(120);
});

test('the times when a change calendar was closed are left out, and one that cannot be read stops the run', async () => {
  const value = (minute) => (minute >= -20 && minute < -4 ? 900 : 100);
  const armWith = (closedSpans) => {
    const w = world({ assertions: [check()], value, blackouts: [{ kind: 'calendar', name: 'freeze' }] });
    w.s.calendars = { closedSpans };
    return w.arm();
  };
  const { armed } = await armWith(async () => [{ from: T0 - 20 * MIN, to: T0 - 4 * MIN }]);
  expect(armed.assertions[0].upper).toBe(120);
  const { outcome } = await armWith(() => Promise.reject(new Error('AccessDenied')));
  expect(outcome).toMatchObject({ verdict: 'inconclusive', reason: expect.stringMatching(/freeze.*AccessDenied/) });
});

test('from a baseline of zero any rise is a breach, unless such bursts are usual', async () => {
  expect(await limits(() => 0)).toMatchObject({ baseline: 0, upper: 0 });
  expect((await world({ assertions: [check()], value: () => 0 }).judge()).state).toBe('held');
  expect((await world({ assertions: [check()], value: (m) => (m === 3 ? 1 : 0) }).judge()).state).toBe('breached');
  expect((await limits((minute) => (minute % 37 === 0 ? 2 : 0))).noise.upper.limit).toBe(3.5);
});

test('a fall to nothing is a breach however noisy the metric is', async () => {
  expect(
    (await limits((minute) => 100 + 95 * wobble(minute), { direction: 'below' })).noise.lower.limit,
  ).toBeGreaterThan(0);
});

test('earlier days are read at periods that CloudWatch still keeps, and sums are scaled to match', async () => {
  const metrics = [metric('m', { stat: 'Sum', periodMs: 10_000, lagMs: 20_000 })];
  const value = (minute, { periodMs }) => ((timeOfDay(minute) < 20 ? 30 : 10) * periodMs) / 1000;
  const w = world({ assertions: [check()], metrics, value });
  expect((await w.arm()).armed.assertions[0].upper).toBe(360);
  for (const { from, periodMs } of w.reads) {
    const age = T0 - from;
    expect(periodMs).toBeGreaterThanOrEqual(age > 15 * DAY ? 5 * MIN : age > 180 * MIN ? MIN : 1000);
  }
  expect(w.reads.filter(({ from }) => from < T0 - DAY)).toHaveLength(28);
});

test('limits are never tighter than written, and do not depend on the unit', async () => {
  const values = fc.array(fc.integer({ min: 0, max: 1000 }), { minLength: 3, maxLength: 200 });
  const property = fc.property(values, fc.integer({ min: 0, max: 10 }), (list, minutes) => {
    const of = (scale) => {
      const today = list.map((value, index) => [index * MIN, value * scale]);
      const past = { periodMs: MIN, today, recent: today.slice(-5), days: [] };
      return baselineLimits(check({ direction: 'either', forMs: minutes * MIN }), past);
    };
    const { baseline, lower, upper } = of(1);
    expect(upper).toBeGreaterThanOrEqual(baseline * 1.2 - 1e-9);
    expect(lower).toBeLessThanOrEqual(baseline * 0.8 + 1e-9);
    expect(of(1024).upper / 1024).toBeCloseTo(upper, 6);
  });
  await fc.assert(property, { seed: 6 });
});
