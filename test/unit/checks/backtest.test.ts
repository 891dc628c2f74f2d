import { expect, test } from 'vitest';
import { replay } from '../../../shared/checks/backtest.ts';
import { summarise } from '../../../shared/checks/sensitivity.ts';
import { below, MIN, metric, relative, T0, template, wobble, world } from './world.ts';

function replayed(check, value, [from, to], exclusions = {}) {
  const points = Array.from({ length: to - from }, (_, n) => [T0 + (from + n) * MIN, value(from + n)]);
  const history = { metric: metric('m'), points: points.filter(([, found]) => found !== undefined) };
  return replay(template({ assertions: [check] }), [check], [history], {
    blackouts: [],
    experiments: [],
    ...exclusions,
  });
}

test('a window gets the very limits and result that a run at that time gets', async () => {
  const check = relative('baseline', { forMs: 2 * MIN, direction: 'either' });
  const value = (minute) => (minute < -5000 ? undefined : 100 + 60 * wobble(minute) + (minute > 4 ? 200 : 0));
  const [trial] = replayed(check, value, [-5000, 10], { experiments: [] }).at(-1).trials;
  const w = world({ assertions: [check], value });
  expect(trial.armed).toEqual((await w.arm()).armed.assertions[0]);
  expect({ index: 0, ...trial.judgement }).toEqual(await w.judge());
  expect(trial.judgement.state).toBe('breached');
});

test('windows are consecutive, gaps are unknown, and experiments are left out', () => {
  const value = (minute) => (minute === 15 ? 9 : minute === 25 ? undefined : 1);
  const windows = replayed(below(5), value, [0, 55], { experiments: [{ from: T0 + 32 * MIN, to: T0 + 33 * MIN }] });
  const states = windows.map(({ from, trials }) => `${(from - T0) / MIN} ${trials[0].judgement.state}`);
  expect(states).toEqual(['0 held', '10 breached', '20 unknown', '40 held']);
});

test('a lapse that runs past the end of a window is followed, as a run would follow it', () => {
  const value = (minute) => ([9, 10, 11, 29, 30].includes(minute) ? 9 : 1);
  const windows = replayed(below(5, 3 * MIN), value, [0, 40]);
  expect(windows.map(({ trials }) => trials[0].judgement.state)).toEqual(['breached', 'held', 'held', 'held']);
});

test('the smallest detectable change is the distance to the limit', () => {
  const trials = replayed(below(5), () => 4, [0, 60]).flatMap((window) => window.trials);
  const change = { direction: 'rise', limit: 5, amount: 1, percent: 25, percentInMost: 25 };
  expect(summarise(below(5), trials)).toMatchObject({ judged: 6, breached: 0, smallestChange: [change] });
});
