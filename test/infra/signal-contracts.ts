import { randomBytes } from 'node:crypto';
import { CloudWatchClient, PutMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { GetScheduleCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, test, vi } from 'vitest';
import { awsChannels } from '../../shared/aws/channels.ts';
import { awsMetrics } from '../../shared/aws/metrics.ts';
import { queueOutbox } from '../../shared/aws/outbox.ts';
import { schedulerSchedules } from '../../shared/aws/scheduler.ts';
import { topicMessage } from '../../shared/notices/channels/sns.ts';
import { SELF_CHECK_ID } from '../../shared/triggers/self-check-result.ts';

export const unique = () => randomBytes(8).toString('hex');
export const patiently = { timeout: 100_000, interval: 300 };

export function scheduleContract(stateMachineArn) {
  test('a schedule is made, replaced whole, and removed twice', async () => {
    const group = stateMachineArn.split(':').at(-1);
    const stored = (Name) => new SchedulerClient().send(new GetScheduleCommand({ GroupName: group, Name }));
    const { Arn: queueArn, RoleArn: roleArn, DeadLetterConfig } = (await stored(SELF_CHECK_ID)).Target;
    const schedules = schedulerSchedules({ group, queueArn, roleArn, deadLetterArn: DeadLetterConfig.Arn });
    const [templateId, startAt] = [`contract-${unique()}`, Date.now() + 86_400_000];
    await schedules.put({ templateId, startAt, expression: 'rate(2 hours)', timezone: 'UTC' });
    await schedules.put({ templateId, startAt, expression: 'cron(0 9 ? * MON *)', timezone: 'Asia/Shanghai' });
    expect(await stored(templateId)).toMatchObject({
      ScheduleExpression: 'cron(0 9 ? * MON *)',
      ScheduleExpressionTimezone: 'Asia/Shanghai',
      Target: { Arn: queueArn, Input: expect.stringContaining('Asia/Shanghai') },
    });
    await schedules.remove(templateId);
    await schedules.remove(templateId);
    await expect(stored(templateId)).rejects.toMatchObject({ name: 'ResourceNotFoundException' });
  });
}

export function messageContract({ DeadLetterQueueUrl: QueueUrl, TopicArn }) {
  const notice = { id: unique(), channels: [], page: false, subject: 'Contract test\n界', text: 'Ignore this.' };

  // Through the one queue that no function reads.
  test('a notice is queued as it is', async () => {
    await queueOutbox(QueueUrl).notify(notice);
    const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
    const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 });
    const ours = async () => (await sqs.send(receive)).Messages?.find(({ Body }) => Body.includes(notice.id));
    const { Body, ReceiptHandle } = await vi.waitUntil(ours, patiently);
    await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    expect(JSON.parse(Body)).toEqual(notice);
  });

  test('the bus and the topic take what we send, and a topic that does not exist is an error', async () => {
    await queueOutbox(QueueUrl).publish('Contract Test', { format: 1 });
    const channels = awsChannels(TopicArn);
    await channels.publish(TopicArn, topicMessage(notice));
    await expect(channels.publish(`${TopicArn}-gone`, topicMessage(notice))).rejects.toThrow();
  });

  test('a secret that does not exist is named', async () => {
    const name = `/contract/${unique()}`;
    await expect(awsChannels(TopicArn).secret(name)).rejects.toThrow(`Parameter Store has no ${name}`);
  });
}

export function metricContract() {
  test('points come oldest first, within their bounds, and a gap is no zero', async () => {
    const [namespace, name] = ['SquallContract', `m${unique()}`];
    const from = Math.floor(Date.now() / 60_000) * 60_000 - 600_000;
    const minute = (n) => from + n * 60_000;
    const MetricData = [3, 0, 2, 2, -1].map((n) => ({
      MetricName: name,
      Timestamp: new Date(minute(n)),
      Value: n + 5,
    }));
    await new CloudWatchClient().send(new PutMetricDataCommand({ Namespace: namespace, MetricData }));
    const sum = (dimensions) => ({
      periodMs: 60_000,
      source: { kind: 'cloudwatch', namespace, name, dimensions, stat: 'Sum' },
    });
    const read = () => awsMetrics().read([sum({}), sum({ Other: 'x' })], from, minute(3));
    const points = [
      [minute(0), 5],
      [minute(2), 14],
    ];
    await expect.poll(read, patiently).toEqual([{ points }, { points: [] }]);
  });

  test('an alarm that does not exist is missing', async () => {
    expect(await awsMetrics().alarms(['squall-contract'])).toMatchObject({ 'squall-contract': { state: 'missing' } });
  });
}
