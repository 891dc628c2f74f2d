// Takes the functions through calls that no other end-to-end test makes, so that IAM and the models judge those too.
import { CloudWatchClient, PutMetricAlarmCommand, SetAlarmStateCommand } from '@aws-sdk/client-cloudwatch';
import { ReceiveMessageCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, expect, test } from 'vitest';
import { SANDBOX_POLICY } from '../../sandbox/shop/policy.ts';
import { experiment, HAS_TRAFFIC, LOW_ERROR_RATE, SOON } from '../e2e/experiments.ts';
import { startSandbox } from '../support/sandbox.ts';
import { deployedIn } from './deployed.ts';

const policy = `${SANDBOX_POLICY.replace('channels:\n', 'channels:\n  chat: { webhook: /squall/chat }\n')}
ops-center: true
blackouts: [{ calendar: freeze }]`;
const sandbox = await startSandbox({ policy });
afterAll(() => sandbox.stop());
await sandbox.control('PutCalendar', { name: 'freeze', closed: [] });

const { named } = deployedIn(sandbox);
const callsOf = async (name) =>
  (await sandbox.control('Calls'))
    .filter(({ caller }) => caller.includes(`Functions${name}Function`))
    .map(({ action, status }) => `${action} ${status}`);

test('an observing run reads a calendar, an alarm and a metric, and the function that injects stays idle', async () => {
  const cloudWatch = new CloudWatchClient(sandbox.aws());
  const alarm = { AlarmName: 'quiet', Namespace: 'Shop', MetricName: 'Errors', Statistic: 'Sum', Period: 10 };
  const rule = { EvaluationPeriods: 1, Threshold: 1e6, ComparisonOperator: 'GreaterThanThreshold' };
  await cloudWatch.send(new PutMetricAlarmCommand({ ...alarm, ...rule, TreatMissingData: 'notBreaching' }));
  await cloudWatch.send(new SetAlarmStateCommand({ AlarmName: 'quiet', StateValue: 'OK', StateReason: 'test' }));
  const observability = { baseline: '3s', assertion: [HAS_TRAFFIC, { alarm: 'quiet' }] };
  const id = await sandbox.start(experiment('watch', 'noop', { duration: '5m' }, { mode: 'observe', observability }));
  const expected = ['SendCommand 200', 'GetMetricData 200', 'DescribeAlarms 200'];
  await expect.poll(() => callsOf('Observe'), SOON).toEqual(expect.arrayContaining(expected));
  await expect.poll(async () => JSON.stringify(await sandbox.control('Calls')), SOON).toMatch(/\.cjs"/);
  await sandbox.api('abortRun', { id });
  expect(await sandbox.ended(id)).toMatchObject({ verdict: 'aborted' });
  expect(await callsOf('Orchestrate')).toContain('GetCalendarState 200');
  expect(await callsOf('Hold')).toEqual([]);
});

test('a finding is filed in OpsCenter', async () => {
  const observability = { baseline: '3s', assertion: [LOW_ERROR_RATE] };
  const freeze = { process: 'shop-pricing', duration: '10m' };
  const id = await sandbox.start(experiment('breach', 'process-pause', freeze, { observability }));
  expect(await sandbox.ended(id)).toMatchObject({ verdict: 'failed' });
  await expect.poll(() => callsOf('Settle'), SOON).toContain('CreateOpsItem 200');
});

test('a schedule is replaced and removed', async () => {
  const apply = (cron) => {
    const text = JSON.stringify(experiment('timed', 'noop', { duration: '5s' }, { schedule: { cron } }));
    return sandbox.cli('apply', sandbox.file(text));
  };
  const expressions = async () =>
    (await sandbox.control('Schedules')).filter(({ Name }) => Name === 'timed').map((it) => it.ScheduleExpression);
  await apply('0 1 1 * *');
  await apply('0 2 1 * *');
  expect(await expressions()).toEqual(['cron(0 2 1 * ? *)']);
  await sandbox.api('deleteTemplate', { id: 'timed' });
  expect(await expressions()).toEqual([]);
});

test("notify asks for a channel's secret, and makes a dead letter of a malformed notice", async () => {
  const sqs = new SQSClient({ ...sandbox.aws(), useQueueUrlAsEndpoint: false });
  const { outputs } = sandbox;
  const QueueUrl = outputs.TriggerQueueUrl.replace(/[^/]+$/, named('SQS::Queue', 'Notices').name);
  const notice = { id: 'n', channels: ['chat'], page: false, subject: 's', text: 't' };
  for (const MessageBody of [JSON.stringify(notice), 'not JSON']) {
    await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody }));
  }
  // The parameter does not exist, so nothing is posted anywhere.
  await expect.poll(() => callsOf('Notify'), SOON).toContain('GetParameter 400');
  const dead = () => sqs.send(new ReceiveMessageCommand({ QueueUrl: outputs.DeadLetterQueueUrl }));
  await expect.poll(dead, SOON).toMatchObject({ Messages: [{ Body: 'not JSON' }] });
});
