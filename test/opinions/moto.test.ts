import { readFileSync } from 'node:fs';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { DeleteObjectCommand, ListObjectVersionsCommand, S3Client } from '@aws-sdk/client-s3';
import { GetScheduleCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { DescribeExecutionCommand, GetExecutionHistoryCommand, SFNClient } from '@aws-sdk/client-sfn';
import { SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ReceiveMessageCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, describe, expect, test } from 'vitest';
import { arn, nameOf } from '../../sandbox/aws/account.ts';
import { experiment, frozenOn, LOW_ERROR_RATE, SOON, startFreeze, untilFrozen } from '../e2e/experiments.ts';
import { adapterContract, connectTo } from '../infra/adapter-contract.ts';
import { deployedIn } from './deployed.ts';
import { startOnMoto } from './moto/start.ts';
import { hasTools } from './tools.ts';

const ID = 'unattended';

const available = hasTools();

describe.runIf(available)('on moto', async () => {
  // The body of a skipped suite still runs.
  if (!available) return;
  const sandbox = await startOnMoto();
  afterAll(() => sandbox.stop());
  const { outputs } = sandbox;
  const aws = sandbox.aws();
  const sqs = new SQSClient({ ...aws, useQueueUrlAsEndpoint: false });
  const invoke = (FunctionName) => new LambdaClient(aws).send(new InvokeCommand({ FunctionName, Payload: '{}' }));
  const runsBy = async (kind) =>
    (await sandbox.api('listRuns', { template: ID })).items.filter((run) => run.trigger.kind === kind);

  async function passesOnce(kind) {
    await untilFrozen(sandbox, 'shop-orders');
    const [{ id }] = await runsBy(kind);
    expect(await sandbox.ended(id)).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    expect(await frozenOn(sandbox.hosts, 'shop-orders')).toEqual([]);
    expect(await runsBy(kind)).toHaveLength(1);
    return id;
  }

  test("an applied template freezes a process and passes, through moto's own state machine", async () => {
    const schedule = { cron: '0 0 * * *' };
    const triggers = [{ on: 'deploy', source: 'codedeploy', application: 'shop' }];
    const freeze = { process: 'shop-orders', duration: '5s' };
    const file = sandbox.file(experiment(ID, 'process-pause', freeze, { schedule, triggers }));
    expect(await sandbox.cli('apply', file)).toMatchObject({ code: 0 });
    const running = sandbox.cli('run', ID);
    const runId = await passesOnce('manual');
    expect(await running).toMatchObject({ code: 0 });
    expect(await sandbox.cli('approve', ID)).toMatchObject({ code: 0 });

    const states = new SFNClient(aws);
    const execution = { executionArn: `${outputs.StateMachineArn.replace(':stateMachine:', ':execution:')}:${runId}` };
    const status = async () => (await states.send(new DescribeExecutionCommand(execution))).status;
    await expect.poll(status, SOON).toBe('SUCCEEDED');
    const { events } = await states.send(new GetExecutionHistoryCommand(execution));
    const tasks = events.flatMap((event) =>
      event.type === 'TaskStateEntered' ? event.stateEnteredEventDetails.name : [],
    );
    expect([...new Set(tasks)]).toEqual(['plan', 'baseline', 'hold', 'settle', 'recover', 'finish']);
  });

  test('its audit is sealed under Object Lock, and verifies', async () => {
    const sweeper = deployedIn(sandbox).named('Lambda::Function', 'Sweeper');
    expect((await invoke(sweeper.name)).FunctionError).toBeUndefined();
    expect(await sandbox.cli('audit', 'verify')).toMatchObject({ code: 0 });
    const [s3, Bucket] = [new S3Client({ ...aws, forcePathStyle: true }), outputs.AuditBucketName];
    const [{ Key, VersionId }] = (await s3.send(new ListObjectVersionsCommand({ Bucket }))).Versions;
    const deleting = s3.send(new DeleteObjectCommand({ Bucket, Key, VersionId }));
    await expect(deleting).rejects.toMatchObject({ name: 'AccessDenied' });
  });

  test("a deployment event that moto's rules deliver twice starts one run", async () => {
    const sample = JSON.parse(readFileSync('events/samples/codedeploy.json', 'utf8'));
    const entry = { Source: sample.source, DetailType: sample['detail-type'], Detail: JSON.stringify(sample.detail) };
    await new EventBridgeClient(aws).send(new PutEventsCommand({ Entries: [entry, entry] }));
    await passesOnce('deploy');
  });

  test('a breach in mid-fault ends the fault, fails the run and reaches the topic', async () => {
    const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: 'inbox' }));
    const subscription = { TopicArn: outputs.TopicArn, Protocol: 'sqs', Endpoint: arn('sqs', 'inbox') };
    await new SNSClient(aws).send(new SubscribeCommand(subscription));
    const observability = { baseline: '3s', assertion: [LOW_ERROR_RATE] };
    const freeze = { process: 'shop-pricing', duration: '10m' };
    const runId = await sandbox.start(experiment('breach', 'process-pause', freeze, { observability }));
    await untilFrozen(sandbox, 'shop-pricing');
    expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'failed', code: 'breach', cleanup: 'confirmed' });
    expect(await frozenOn(sandbox.hosts, 'shop-pricing')).toEqual([]);
    const received = async () => JSON.stringify(await sqs.send(new ReceiveMessageCommand({ QueueUrl })));
    await expect.poll(received, SOON).toContain(runId);
  });

  test("the kill switch ends a fault, and then refuses the stored schedule's tick", async () => {
    const runId = await startFreeze(sandbox, 'killed');
    expect((await invoke(outputs.KillFunctionName)).FunctionError).toBeUndefined();
    expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'aborted', code: 'kill-switch', cleanup: 'confirmed' });
    expect(await frozenOn(sandbox.hosts, 'shop-orders')).toEqual([]);

    // moto keeps schedules, and fires none.
    const key = { GroupName: nameOf(outputs.StateMachineArn), Name: ID };
    const { Target } = await new SchedulerClient(aws).send(new GetScheduleCommand(key));
    expect(nameOf(Target.Arn)).toBe(nameOf(outputs.TriggerQueueUrl));
    const slot = new Date().toISOString().replace(/:[\d.]+Z$/, ':00Z');
    const MessageBody = Target.Input.replace('<aws.scheduler.scheduled-time>', slot);
    await sqs.send(new SendMessageCommand({ QueueUrl: outputs.TriggerQueueUrl, MessageBody }));
    await expect.poll(() => runsBy('schedule'), SOON).toMatchObject([{ code: 'kill-switch' }]);
  });

  connectTo({ ...aws, ...aws.credentials });
  adapterContract(outputs, ['signatures']);
});
