import { expect, test } from 'vitest';
import { mergeSamples } from '../../../shared/checks/samples.ts';

test('samples stay bounded through a long run, and keep its spikes and its start', () => {
  let stored = {};
  for (let second = 0; second < 7200; second += 20) {
    const points = Array.from({ length: 20 }, (_, n) => [(second + n) * 1000, { 77: 99, 4000: -9 }[second + n] ?? 1]);
    stored = mergeSamples(stored, { m: points });
  }
  expect(stored.m.length).toBeLessThanOrEqual(360);
  expect(stored.m).toContainEqual([77_000, 99]);
  expect(stored.m).toContainEqual([4_000_000, -9]);
  expect(stored.m[0]).toEqual([0, 1]);
});

test('a newer value replaces the stored one', () => {
  expect(mergeSamples({ m: [[0, 1]] }, { m: [[0, 2]] })).toEqual({ m: [[0, 2]] });
});
