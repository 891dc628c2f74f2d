import { ReceiveMessageCommand, SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, expect, test, vi } from 'vitest';
import { ALARM_CHANGE, KILL_REQUEST } from '../../events/patterns.ts';
import { startSandbox } from '../support/sandbox.ts';

const ONCALL = 'arn:aws:sns:us-east-1:000000000000:oncall';
const policy = `{ preset: staging, kill-alarms: [shop-down], page: oncall, channels: { oncall: { sns: "${ONCALL}" } } }`;
const sandbox = await startSandbox({ hosts: 1, policy });
afterAll(() => sandbox.stop());

const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 200 });
const raise = (alarmName, description = '') =>
  sandbox.control('DeliverEvent', {
    source: 'aws.cloudwatch',
    'detail-type': ALARM_CHANGE,
    detail: { alarmName, state: { value: 'ALARM' }, configuration: { description } },
  });

test.each([
  ['unattributed', () => sandbox.control('Invoke', { name: 'kill', event: {} })],
  [
    'event:oncall',
    () => sandbox.control('DeliverEvent', { source: 'oncall', 'detail-type': KILL_REQUEST, detail: {} }),
  ],
  ['alarm:shop-down', () => raise('shop-down')],
])('the kill switch is pulled by %s', async (by, pull) => {
  await pull();
  await eventually(async () => expect((await sandbox.api('status', {})).killSwitch).toMatchObject({ by }));
  await sandbox.api('releaseKill', {});
});

test("one of the stack's own alarms pages", async () => {
  const deployment = sandbox.outputs.StateMachineArn.split(':').at(-1);
  await raise(`${deployment}-silent-sweeper`, 'See the runbook.');
  await eventually(async () => {
    const pages = (await sandbox.control('Publications')).filter(({ message }) => message.includes('See the runbook.'));
    expect(pages).toMatchObject([{ topicArn: ONCALL, subject: `Squall alarm: ${deployment}-silent-sweeper` }]);
  });
});

test('only the malformed trigger of a batch becomes a dead letter', async () => {
  const sqs = new SQSClient({ ...sandbox.aws(), useQueueUrlAsEndpoint: false });
  const Entries = ['{"ignored":true}', 'not JSON'].map((MessageBody, n) => ({ Id: `m${n}`, MessageBody }));
  await sqs.send(new SendMessageBatchCommand({ QueueUrl: sandbox.outputs.TriggerQueueUrl, Entries }));
  const receive = new ReceiveMessageCommand({ QueueUrl: sandbox.outputs.DeadLetterQueueUrl, MaxNumberOfMessages: 10 });
  await eventually(async () => expect((await sqs.send(receive)).Messages).toMatchObject([{ Body: 'not JSON' }]));
});
