import { describe, expect, test } from 'vitest';
import { below, MIN, T0, world } from './world.ts';

const check = (forMs = 0) => ({ kind: 'alarm', alarm: 'slow', forMs });
const firing = (from, to, state = 'ALARM') => {
  return (minute) => {
    if (minute < from) return { state: 'OK' };
    return minute < to ? { state, since: T0 + from * MIN } : { state: 'OK', since: T0 + to * MIN };
  };
};
const watching = (alarm, forMs) => world({ assertions: [check(forMs)], metrics: [], alarm });

test('an alarm that is already firing refuses the run', async () => {
  expect((await watching(firing(-5, 99)).arm()).outcome.code).toBe('unhealthy');
});

test('an alarm is a breach once it has fired for `for`, and a blip before', async () => {
  const long = watching(firing(2, 99), 3 * MIN);
  expect((await long.hold()).reason).toBe('the alarm slow has been firing for 3m');
  expect(long.minute()).toBe(5);
  const short = watching(firing(2, 4), 3 * MIN);
  expect(await short.hold()).toBeUndefined();
  expect(await short.judge()).toMatchObject({ state: 'held', blips: [expect.anything()] });
});

test('an alarm that fires just after the fault is put down to it', async () => {
  const w = watching(firing(12, 13));
  expect(await w.hold()).toBeUndefined();
  expect((await w.judge()).state).toBe('breached');
  expect((await watching(firing(14, 99)).judge()).state).toBe('held');
});

test('an alarm that changed unseen does not pass', async () => {
  expect((await watching(firing(3, 4)).judge()).state).toBe('unknown');
});

test('post-verify gives an alarm time to react', async () => {
  const w = world({ postVerify: [check()], metrics: [], alarm: firing(12, 99) });
  expect((await w.recover()).outcome.code).toBe('not-recovered');
});

describe('missing data is never a pass', () => {
  const inconclusive = { verdict: 'inconclusive', code: 'no-data' };

  test('a mistyped dimension, which gives no points and no error', async () => {
    const { outcome } = await world({ assertions: [below(5)], value: () => undefined }).arm();
    expect(outcome).toEqual({ ...inconclusive, reason: 'before any fault, m has no data' });
  });

  test('data that is still late when the wait is over', async () => {
    const w = world({ assertions: [below(5)], value: (minute) => (minute < 8 ? 1 : undefined) });
    expect(await w.judge()).toMatchObject({ state: 'unknown', code: 'no-data' });
  });

  test.each(['INSUFFICIENT_DATA', 'missing'])('an alarm that is %s', async (state) => {
    expect((await watching(() => ({ state })).arm()).outcome).toMatchObject(inconclusive);
    expect((await watching(firing(3, 99, state)).hold()).code).toBe('lost-sight');
    expect((await watching(firing(11, 99, state)).judge()).state).toBe('unknown');
  });
});
