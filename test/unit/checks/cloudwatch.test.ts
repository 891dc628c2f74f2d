import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { expect, test } from 'vitest';
import { readAlarms, readCloudWatch } from '../../../shared/aws/cloudwatch.ts';
import { MIN, metric, T0 } from './world.ts';

function answering(answer) {
  const client = new CloudWatchClient({});
  const calls = [];
  client.send = async ({ input }) => answer(input, calls.push(structuredClone(input)));
  return { client, calls };
}

const result = (Id, StatusCode, minutes = [], Label = 'm') => {
  return { Id, Label, StatusCode, Timestamps: minutes.map((m) => new Date(T0 + m * MIN)), Values: minutes };
};
const read = (client, metrics) => readCloudWatch(client, metrics, T0, T0 + 3 * MIN);
const allComplete = (input) => ({ MetricDataResults: input.MetricDataQueries.map(({ Id }) => result(Id, 'Complete')) });

test('joins pages, oldest first, within the span', async () => {
  const pages = [
    { NextToken: 'more', MetricDataResults: [result('q0', 'PartialData', [2, 1])] },
    { MetricDataResults: [result('q0', 'Complete', [0, -1])] },
  ];
  const { client } = answering((_input, call) => pages[call - 1]);
  expect(await read(client, [metric('m')])).toEqual([{ points: [0, 1, 2].map((m) => [T0 + m * MIN, m]) }]);
});

test.each([
  ['PartialData', { MetricDataResults: [result('q0', 'PartialData', [0])] }],
  ['Forbidden', { MetricDataResults: [result('q0', 'Forbidden')] }],
  ['InternalError', { MetricDataResults: [result('q0', 'InternalError'), result('q0', 'Complete', [0])] }],
  ['no result', { MetricDataResults: [] }],
  ['several series', { MetricDataResults: [result('q0', 'Complete', [0], 'a'), result('q0', 'Complete', [0], 'b')] }],
  ['MaxMetrics', { Messages: [{ Code: 'MaxMetricsExceeded' }], MetricDataResults: [result('q0', 'Complete', [0])] }],
])('%s is unknown', async (words, page) => {
  expect(await read(answering(() => page).client, [metric('m')])).toEqual([
    { unknown: expect.stringContaining(words) },
  ]);
});

test('expressions that use the same ids share a call, and one with METRICS() gets its own', async () => {
  const stat = metric('m').source;
  const math = (expression) => ({ ...metric('m'), source: { kind: 'math', expression, using: { e: stat, e2: stat } } });
  const { client, calls } = answering(allComplete);
  await read(client, [math('1e2 * e/e2'), math('FILL(e, 0)'), math('SUM(METRICS("e"))')]);
  const returned = calls.map((call) => call.MetricDataQueries.filter((q) => q.ReturnData).map((q) => q.Expression));
  expect(returned).toEqual([['1e2 * q0_e/q0_e2', 'FILL(q1_e, 0)'], ['SUM(METRICS("e"))']]);
});

test('a call holds at most 500 queries, all of one period', async () => {
  const { client, calls } = answering(allComplete);
  const readings = await read(client, [...Array(501).fill(metric('m')), metric('fast', { periodMs: 1000 })]);
  expect(calls.map((call) => call.MetricDataQueries.length)).toEqual([500, 1, 1]);
  expect(readings).toEqual(Array(502).fill({ points: [] }));
});

test('alarms include composites, and one that is not returned is missing', async () => {
  const since = new Date(T0);
  const { client } = answering(({ AlarmTypes }) => ({
    MetricAlarms: [{ AlarmName: 'a', StateValue: 'OK', Period: 10, StateUpdatedTimestamp: since }],
    CompositeAlarms: AlarmTypes.includes('CompositeAlarm')
      ? [{ AlarmName: 'b', StateValue: 'ALARM', StateTransitionedTimestamp: since, StateUpdatedTimestamp: new Date() }]
      : [],
  }));
  expect(await readAlarms(client, ['a', 'b', 'c'])).toMatchObject({
    a: { state: 'OK', since: T0, lagMs: 30_000 },
    b: { state: 'ALARM', since: T0 },
    c: { state: 'missing' },
  });
});
