import { CloudWatch } from '@aws-sdk/client-cloudwatch';
import { EC2 } from '@aws-sdk/client-ec2';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { S3 } from '@aws-sdk/client-s3';
import { Scheduler } from '@aws-sdk/client-scheduler';
import { SFN } from '@aws-sdk/client-sfn';
import { SQS } from '@aws-sdk/client-sqs';
import { SSM } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readAssembly } from '../../sandbox/assembly.ts';
import { arn, nameOf } from '../../sandbox/aws/account.ts';
import { resolveStack } from '../../sandbox/aws/stack.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

const SOON = { timeout: 30_000 };
let sandbox: TestSandbox;

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: [{ count: 11, bare: true }] });
});
afterAll(() => sandbox?.stop());

const client = (Service) => new Service({ ...sandbox.aws(), forcePathStyle: true, maxAttempts: 1 });
const refusal = (promise) => promise.then(JSON.stringify, ({ name }) => name);

function revert(input) {
  const documents = resolveStack(readAssembly(sandbox.dir).template, 'Squall', '').all('AWS::SSM::Document');
  return client(SSM).sendCommand({
    DocumentName: documents.find(({ name }) => name.includes('Revert')).name,
    InstanceIds: [sandbox.hosts[0].id],
    Parameters: { runId: ['run-0123456789abcdef'], step: ['0'] },
    MaxConcurrency: '100%',
    MaxErrors: '100%',
    ...input,
  });
}

async function invocationOf({ Command }, Details = true) {
  return (await client(SSM).listCommandInvocations({ CommandId: Command.CommandId, Details })).CommandInvocations[0];
}

test('Run Command runs the real document on the host, and shows output only with Details', async () => {
  // As the runbook sends it.
  const sent = await revert({ MaxConcurrency: undefined, MaxErrors: undefined });
  await expect.poll(() => invocationOf(sent), SOON).toMatchObject({ Status: 'Success' });
  expect((await invocationOf(sent)).CommandPlugins[0].Output).toContain('squall untouched');
  expect((await invocationOf(sent, false)).CommandPlugins).toEqual([]);
  expect(await sandbox.hosts[0].sh(`ls ${sandbox.hosts[0].stateDir}/reverted`)).toBe('run-0123456789abcdef.0');
});

test('Run Command refuses as AWS does', async () => {
  const runId = ['run-0123456789abcdef'];
  expect(await refusal(revert({ Parameters: { runId, step: ['0 1'] } }))).toBe('InvalidParameters');
  expect(await refusal(revert({ Parameters: { runId } }))).toBe('InvalidParameters');
  expect(await refusal(revert({ DocumentVersion: '2' }))).toBe('InvalidDocumentVersion');
  expect(await refusal(revert({ InstanceIds: [sandbox.hosts[0].id, 'i-00000000'] }))).toBe('InvalidInstanceId');
  expect(await refusal(revert({ InstanceIds: Array(51).fill(sandbox.hosts[0].id) }))).toBe('ValidationException');
  const two = sandbox.hosts.slice(0, 2).map(({ id }) => id);
  expect(await refusal(revert({ InstanceIds: two, MaxErrors: undefined }))).toBe('ValidationException');
  expect(await refusal(revert({ Comment: 'x'.repeat(101) }))).toBe('ValidationException');
});

test('listings come in pages', async () => {
  const first = await client(SSM).describeInstanceInformation({});
  const second = await client(SSM).describeInstanceInformation({ NextToken: first.NextToken });
  expect([first, second].map((page) => page.InstanceInformationList.length)).toEqual([10, 1]);
  const instances = await client(EC2).describeInstances({ MaxResults: 5 });
  expect(instances).toMatchObject({ Reservations: { length: 5 }, NextToken: expect.any(String) });
});

test('EC2 filters take wildcards, unless they are escaped', async () => {
  const ec2 = client(EC2);
  await ec2.createTags({ Resources: [sandbox.hosts[1].id], Tags: [{ Key: 'team', Value: 'a*<b>' }] });
  await ec2.createTags({ Resources: [sandbox.hosts[2].id], Tags: [{ Key: 'team', Value: 'ax<b>' }] });
  const count = async (value) =>
    (await ec2.describeInstances({ Filters: [{ Name: 'tag:team', Values: [value] }] })).Reservations.length;
  expect([await count('a*<b>'), await count('a\\*<b>'), await count('A*')]).toEqual([2, 1, 0]);
  expect(await refusal(ec2.describeInstances({ InstanceIds: ['i-00000000'] }))).toBe('InvalidInstanceID.NotFound');
});

const minute = Math.floor(Date.now() / 60_000) * 60_000 - 300_000;
const stat = (Id, Stat, rest) => ({
  Id,
  MetricStat: { Metric: { Namespace: 'Test', MetricName: 'Latency', ...rest }, Period: 60, Stat },
});
const read = (MetricDataQueries, rest) =>
  client(CloudWatch).getMetricData({ MetricDataQueries, StartTime: new Date(minute), EndTime: new Date(), ...rest });

test('CloudWatch gives statistics and maths, newest first, for the exact dimensions only', async () => {
  const MetricData = [[1, 2, 9], [4]].map((Values, n) => ({
    MetricName: 'Latency',
    Values,
    Timestamp: new Date(minute + n * 60_000),
  }));
  await client(CloudWatch).putMetricData({ Namespace: 'Test', MetricData });
  const other = stat('other', 'Sum', { Dimensions: [{ Name: 'Service', Value: 'orders' }] });
  const mean = { Id: 'mean', Expression: 'total / n' };
  const queries = [stat('median', 'p50'), stat('total', 'Sum'), stat('n', 'SampleCount'), mean, other];
  const { MetricDataResults } = await read(queries);
  expect(MetricDataResults.map(({ Values }) => Values)).toEqual([[4, 2], [4, 12], [1, 3], [4, 4], []]);
  const partial = await read([stat('total', 'Sum')], { MaxDatapoints: 1 });
  expect(partial).toMatchObject({ NextToken: expect.any(String), MetricDataResults: [{ StatusCode: 'PartialData' }] });
  expect(await refusal(read([stat('Capital', 'Sum')]))).toBe('ValidationException');
});

test('an alarm sends an event when its state changes, and only then', async () => {
  const cloudWatch = client(CloudWatch);
  const rule = { Period: 60, EvaluationPeriods: 1, Threshold: 1, ComparisonOperator: 'GreaterThanThreshold' };
  await cloudWatch.putMetricAlarm({
    AlarmName: 'slow',
    Namespace: 'Test',
    MetricName: 'None',
    Statistic: 'Sum',
    ...rule,
  });
  const raise = () => cloudWatch.setAlarmState({ AlarmName: 'slow', StateValue: 'ALARM', StateReason: 'test' });
  await raise().then(raise);
  expect((await cloudWatch.describeAlarms({ AlarmNames: ['slow'] })).MetricAlarms).toMatchObject([
    { StateValue: 'ALARM' },
  ]);
  const events = (await sandbox.control('Events')).filter(({ detail }) => detail.alarmName === 'slow');
  expect(events).toMatchObject([{ detail: { state: { value: 'ALARM' } } }]);
});

test('PutEvents answers 200 with failed entries', async () => {
  const entry = { Source: 'test', DetailType: 'Test', Detail: '{}' };
  const Entries = [entry, { ...entry, Source: 'aws.codedeploy' }, { ...entry, Detail: '[' }];
  expect(await client(EventBridge).putEvents({ Entries })).toMatchObject({ FailedEntryCount: 2 });
});

test('an execution name is used once', async () => {
  const sfn = client(SFN);
  const start = (name) => sfn.startExecution({ stateMachineArn: sandbox.outputs.StateMachineArn, name, input: '{}' });
  const { executionArn } = await start('once');
  await sfn.stopExecution({ executionArn });
  expect((await sfn.describeExecution({ executionArn })).status).not.toBe('RUNNING');
  expect(await refusal(start('once'))).toBe('ExecutionAlreadyExists');
  expect(await refusal(start('12:00'))).toBe('ValidationException');
});

test('a schedule fires by the clock, and all state survives SIGKILL of the control plane', async () => {
  const QueueUrl = sandbox.outputs.DeadLetterQueueUrl;
  const object = { Bucket: sandbox.outputs.LeaseBucketName, Key: 'kept' };
  const schedule = {
    Name: 'hourly',
    ScheduleExpression: 'rate(1 hour)',
    FlexibleTimeWindow: { Mode: 'OFF' },
    Target: { Arn: arn('sqs', nameOf(QueueUrl)), RoleArn: 'role', Input: 'at <aws.scheduler.scheduled-time>' },
  };
  const unix = { ...schedule, ScheduleExpression: 'cron(0 3 * * 0)' };
  expect(await refusal(client(Scheduler).createSchedule(unix))).toBe('ValidationException');
  // A slot that has passed when the call arrives is lost.
  const startAt = Math.ceil(Date.now() / 1000) * 1000 + 2000;
  await client(Scheduler).createSchedule({ ...schedule, StartDate: new Date(startAt) });
  await client(SSM).putParameter({ Name: '/kept', Value: 'yes' });
  await client(S3).putObject({ ...object, Body: 'yes' });
  await client(CloudWatch).putMetricData({ Namespace: 'Test', MetricData: [{ MetricName: 'Kept', Value: 7 }] });
  const bodies = async () =>
    (await client(SQS).receiveMessage({ QueueUrl, VisibilityTimeout: 0, MaxNumberOfMessages: 10 })).Messages?.map(
      ({ Body }) => Body,
    ) ?? [];
  const tick = `at ${new Date(startAt).toISOString().replace('.000', '')}`;
  await expect.poll(bodies, SOON).toContain(tick);
  const before = sandbox.aws();

  await sandbox.killControlPlane();
  await sandbox.up();

  expect(sandbox.aws()).toEqual(before);
  expect(await bodies()).toContain(tick);
  expect(await refusal(client(Scheduler).createSchedule(schedule))).toBe('ConflictException');
  expect((await client(SSM).getParameter({ Name: '/kept' })).Parameter.Value).toBe('yes');
  expect(await (await client(S3).getObject(object)).Body.transformToString()).toBe('yes');
  const kept = await read([stat('kept', 'Sum', { MetricName: 'Kept' })], { EndTime: new Date(Date.now() + 60_000) });
  expect(kept.MetricDataResults[0].Values).toEqual([7]);
});
