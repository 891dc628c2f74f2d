import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesPattern } from '../../../sandbox/aws/event-pattern.ts';
import { evaluateMaths } from '../../../sandbox/aws/metric-maths.ts';
import { matchesWildcard } from '../../../sandbox/aws/service.ts';

test('escaped text matches itself and nothing longer', async () => {
  const property = fc.property(fc.string({ unit: 'binary' }), fc.string(), (wide, ascii) => {
    const pattern = (wide + ascii).replace(/[\\*?]/g, '\\$&');
    expect(matchesWildcard(pattern, wide + ascii)).toBe(true);
    expect(matchesWildcard(pattern, `${wide}${ascii}x`)).toBe(false);
  });
  await fc.assert(property, { seed: 1 });
});

test.each([
  [{ source: ['a', 'b'] }, true],
  [{ source: ['A'] }, false],
  [{ resources: [{ prefix: 'arn:2' }] }, true],
  [{ detail: { state: [{ 'anything-but': ['OK'] }] } }, false],
  [{ detail: { absent: [{ 'anything-but': 'x' }] } }, false],
  [{ detail: { absent: [{ exists: false }] } }, true],
  [{ $or: [{ source: ['z'] }, { detail: { state: ['OK'] } }] }, true],
])('the pattern %j matches: %s', (pattern, expected) => {
  expect(matchesPattern(pattern, { source: 'a', resources: ['arn:1', 'arn:2'], detail: { state: 'OK' } })).toBe(
    expected,
  );
});

const series = { errors: { 0: 1 }, calls: { 0: 4, 1: 2, 2: 0 } };
const context = {
  seriesOf: (id) => new Map(Object.entries(series[id]).map(([at, value]) => [Number(at), value])),
  periods: () => [0, 1, 2, 3],
};

test.each([
  ['100 * errors / calls', { 0: 25, 1: 0 }],
  ['calls - 1 - 2 * -errors', { 0: 5, 1: 1, 2: -1 }],
  ['FILL(errors, 0.5)', { 0: 1, 1: 0.5, 2: 0.5, 3: 0.5 }],
  ['IF(calls >= 2, calls)', { 0: 4, 1: 2 }],
  ['SUM([errors, (calls + 1) * 2])', { 0: 11, 1: 6, 2: 2 }],
])('metric maths: %s', (expression, expected) => {
  expect(Object.fromEntries(evaluateMaths(expression, context))).toEqual(expected);
});

test.each(['calls +', '(calls', '1 + 1', 'calls calls', 'RATE(calls)'])('metric maths refuses %s', (expression) => {
  expect(() => evaluateMaths(expression, context)).toThrow(expression);
});
