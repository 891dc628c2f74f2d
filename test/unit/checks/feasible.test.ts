import { expect, test } from 'vitest';
import { checkProblems } from '../../../shared/checks/feasible.ts';
import { below, MIN, metric, perHost, relative, template } from './world.ts';

test.each([
  [
    { assertions: [below(5)], faultMs: 30_000 },
    'step 1 (noop) lasts 30s, which is too short for m, which has one point every 1m',
  ],
  [{ assertions: [below(5, 11 * MIN)] }, 'for: 11m could never be reached, because step 1 (noop) lasts 10m'],
  [{ assertions: [below(5, 90_000)], faultMs: 90_000 }, 'for: 1m30s (2m in whole periods) could never be reached'],
  [{ postVerify: [below(5, 6 * MIN)] }, 'for: 6m could never be reached, because recover-within is 5m'],
  [{ assertions: [relative('control')] }, 'm is the same for every host'],
  [{ assertions: [relative('baseline')], metrics: [perHost('m')] }, 'm is read for each host'],
])('refuses %#: $1', (options, message) => {
  expect(checkProblems(template(options)).map((problem) => problem.message)).toEqual([
    expect.stringContaining(message),
  ]);
});

test('A11: `for` must fit each step, and the message names the step', () => {
  const steps = [[{ type: 'noop', durationMs: 5 * MIN }], [{ type: 'http-error', durationMs: 2 * MIN }]];
  expect(checkProblems(template({ assertions: [below(5, 3 * MIN)], steps }))).toMatchObject([
    { message: 'for: 3m could never be reached, because step 2 (http-error) lasts 2m', isWarning: false },
  ]);
  const assertions = [below(5, 3 * MIN), below(9)];
  expect(checkProblems(template({ assertions, steps }))).toMatchObject([{ index: 0, isWarning: true }]);
  expect(checkProblems(template({ assertions: [below(5, 2 * MIN)], steps }))).toEqual([]);
});

test.each([
  ['traffic-error-rate', '<=', 1, 1],
  ['traffic-error-rate', '<', 5, 1],
  ['traffic-error-rate', '<', 1, 0],
  ['traffic-match-rate', '>=', 0, 1],
  ['traffic-match-rate', '>', 0, 0],
  ['traffic-p99', '<', 6000, 1],
  ['traffic-p99', '<', 4000, 0],
  ['traffic-qps', '>=', 0, 1],
  ['traffic-qps', '<', 9000, 0],
])('A11: %s %s %d has %d problems with its limit', (name, operator, threshold, problemCount) => {
  const metrics = [metric(name, { source: { kind: 'replay' } })];
  const assertions = [{ ...below(threshold), metric: name, operator }];
  expect(checkProblems(template({ assertions, metrics, traffic: { timeoutMs: 5000 } }))).toHaveLength(problemCount);
});
