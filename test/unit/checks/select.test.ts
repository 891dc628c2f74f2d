import * as fc from 'fast-check';
import { quantile } from 'simple-statistics';
import { expect, test } from 'vitest';
import { selectQuantile } from '../../../shared/checks/select.ts';

test('it gives the quantile that the library does, with and without ties', async () => {
  const series = [3, 1e9].map((max) => fc.array(fc.nat({ max }), { minLength: 1, maxLength: 200, size: 'max' }));
  await fc.assert(
    fc.property(fc.oneof(...series), fc.constantFrom(0, 0.5, 0.75, 0.8, 0.99, 1), (values, share) => {
      expect(selectQuantile(new Float64Array(values), share)).toBe(quantile(values, share));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('it ends on values that have no order', () => {
  expect(selectQuantile(new Float64Array([NaN, NaN, NaN]), 0.5)).toBeNaN();
});
