import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { below, MIN, metric, T0, world } from './world.ts';

const BLIND = { state: 'unknown', code: 'checks-blind' };
const alarmCheck = (forMs = 0) => ({ kind: 'alarm', alarm: 'slow', forMs });
const failBetween = (from, to) => (minute) => (minute >= from && minute < to ? 9 : 1);

test('A11: a violation that lasts the whole fault is a breach, although `for` is longer', async () => {
  const result = await world({ assertions: [below(5, 12 * MIN)], faultMs: 8 * MIN, value: failBetween(0, 8) }).judge();
  expect(result).toMatchObject({ state: 'breached', blips: [], reason: expect.stringContaining('the whole fault') });
});

test.each([
  [failBetween(1, 3), 'breached'],
  [failBetween(1, 2), 'held'],
])('A11: the partial periods at the edges of a fault do not make a violation transient: %#', async (value, state) => {
  const result = await world({
    assertions: [below(5, 3 * MIN)],
    faultMs: 3 * MIN,
    faultOffsetMs: 30_000,
    value,
  }).judge();
  expect(result.state).toBe(state);
});

test('A11: a check whose `for` is longer than the step does not hold', async () => {
  const result = await world({ assertions: [below(5, 12 * MIN)], faultMs: 8 * MIN }).judge();
  expect(result).toMatchObject({ ...BLIND, reason: expect.stringContaining('Shorten "for" to at most 8m') });
});

test('A11: a fault that is measured slightly shorter than `for` is not blind', async () => {
  expect((await world({ assertions: [below(5, 3 * MIN)], faultMs: 3 * MIN - 400 }).judge()).state).toBe('held');
});

test('A11: missing data is reported before a blind check', async () => {
  const value = (minute) => (minute < 0 ? 1 : undefined);
  expect((await world({ assertions: [below(5, 12 * MIN)], faultMs: 8 * MIN, value }).judge()).code).toBe('no-data');
});

test('A11: a stored limit that the metric cannot cross does not hold', async () => {
  const metrics = [metric('m', { source: { kind: 'cloudwatch', dimensions: {}, stat: 'SampleCount' } })];
  expect(await world({ assertions: [{ ...below(0), operator: '>=' }], metrics }).judge()).toMatchObject(BLIND);
});

test.each([
  [15, 0, BLIND],
  [8, 3, BLIND],
  [10, 0, { state: 'held' }],
])('A11: an alarm that needs %dm, with for: %dm, in a fault of 10m', async (minutes, forMinutes, expected) => {
  const alarm = () => ({ state: 'OK', evaluationMs: minutes * MIN });
  expect(await world({ assertions: [alarmCheck(forMinutes * MIN)], metrics: [], alarm }).judge()).toMatchObject(
    expected,
  );
});

test('A11: an alarm that fires for the whole fault is a breach, although `for` is longer', async () => {
  const alarm = (minute) => ({
    state: minute > 0 && minute <= 10 ? 'ALARM' : 'OK',
    since: T0 + (minute > 10 ? 10 * MIN : 0),
  });
  expect((await world({ assertions: [alarmCheck(12 * MIN)], metrics: [], alarm }).judge()).state).toBe('breached');
});

test("A17: the example error rate counts the load balancer's own 5xx", () => {
  const file = `${import.meta.dirname}/../../../examples/scenarios/squall.yaml`;
  const { policy } = parsePolicy({ file, text: readFileSync(file, 'utf8'), vars: {} });
  const { expression, using } = policy.metrics['orders-error-rate'].source;
  const getErrorRate = (counts) => {
    const values = Object.values(using).map(({ name }) => counts[name]);
    const evaluateExpression = new Function('FILL', ...Object.keys(using), `return ${expression}`);
    return evaluateExpression((value, fallback) => value ?? fallback, ...values);
  };
  expect(getErrorRate({ RequestCount: 100 })).toBe(0);
  expect(getErrorRate({ RequestCount: 100, HTTPCode_Target_5XX_Count: 5 })).toBe(0.05);
  expect(getErrorRate({ HTTPCode_ELB_5XX_Count: 100 })).toBe(1);
});
