import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { EC2Client, RebootInstancesCommand, StopInstancesCommand } from '@aws-sdk/client-ec2';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateScheduleCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { SendCommandCommand, SSMClient } from '@aws-sdk/client-ssm';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { afterAll, describe, expect, test } from 'vitest';
import { arn, nameOf } from '../../sandbox/aws/account.ts';
import { stackAccess } from '../../sandbox/aws/iam/access.ts';
import { resolveStack } from '../../sandbox/aws/stack.ts';
import { FUNCTIONS } from '../../shared/stack/functions.ts';
import { startSandbox } from '../support/sandbox.ts';
import { deployedIn } from './deployed.ts';
import { missingGrants } from './recordings.ts';

const TAGS = ['inject', 'pods', 'observe', 'no', undefined];
const hosts = TAGS.map((squall) => ({ count: 1, bare: true, tags: squall ? { squall } : {} }));
const sandbox = await startSandbox({ hosts, recordCalls: true });
afterAll(() => sandbox.stop());

const { template, named } = deployedIn(sandbox);
const roleOf = (name) => nameOf(named('Lambda::Function', `Functions${name}`).properties.Role);
const as = (name) => ({ ...sandbox.aws({ role: roleOf(name), session: 'borrowed' }), maxAttempts: 1 });

/** Which function gets the call past IAM, on hosts with which tag. */
async function whoMay(attempt) {
  const allowed = {};
  for (const name of Object.keys(FUNCTIONS)) {
    for (const [index, tag] of TAGS.entries()) {
      const outcome = await attempt(as(name), sandbox.hosts[index].id).catch((error) => error);
      if (outcome.$metadata.httpStatusCode !== 403) allowed[name] = [...(allowed[name] ?? []), tag];
    }
  }
  return allowed;
}

// With no parameters, a command that IAM lets through is refused next, and nothing runs.
const sending = (document, InstanceIds) =>
  new SendCommandCommand({
    DocumentName: named('SSM::Document', document).name,
    InstanceIds,
    Parameters: { unknown: [''] },
    MaxConcurrency: '100%',
    MaxErrors: '100%',
  });

describe("with a function's own credentials", () => {
  test.each([
    ['Inject', { hold: ['inject', 'pods'] }],
    ['Observe', { observe: ['inject', 'pods', 'observe'] }],
    ['Revert', { api: TAGS, settle: TAGS, kill: TAGS, sweeper: TAGS }],
    ['Listeners', { hold: ['inject', 'pods'], orchestrate: ['inject'] }],
    ['Prepare', {}],
  ])('the %s document goes only from and to %j', async (document, expected) => {
    expect(await whoMay((settings, id) => new SSMClient(settings).send(sending(document, [id])))).toEqual(expected);
  });

  test('one host that did not opt in sinks an inject', async () => {
    const ids = [sandbox.hosts[0].id, sandbox.hosts[4].id];
    await expect(new SSMClient(as('hold')).send(sending('Inject', ids))).rejects.toThrow(
      new RegExp(`ssm:SendCommand on resource: \\S+${ids[1]} because the condition`),
    );
  });

  test.each(Object.entries({ stop: StopInstancesCommand, reboot: RebootInstancesCommand }))(
    'only hold may %s an instance, and one that opted in',
    async (_, Command) => {
      await sandbox.control('Disrupt', { service: 'ec2', mode: 'fail', caller: 'borrowed' });
      const allowed = await whoMay((settings, id) => new EC2Client(settings).send(new Command({ InstanceIds: [id] })));
      await sandbox.control('Restore');
      expect(allowed).toEqual({ hold: ['inject'] });
    },
  );

  test('a presigned URL can do no more than its signer', async () => {
    const object = { Bucket: sandbox.outputs.LeaseBucketName, Key: 'signed' };
    const client = (settings) => new S3Client({ ...settings, forcePathStyle: true });
    await client(sandbox.aws()).send(new PutObjectCommand({ ...object, Body: 'lease' }));
    const read = async (name) =>
      (await fetch(await getSignedUrl(client(as(name)), new GetObjectCommand(object)))).text();
    expect(await read('hold')).toBe('lease');
    expect(await read('notify')).toMatch(/AccessDenied.*s3:GetObject/);
  });

  test('notify writes its receipts and nothing else', async () => {
    const put = (S) =>
      new DynamoDBClient(as('notify')).send(
        new PutItemCommand({ TableName: sandbox.outputs.TableName, Item: { pk: { S }, sk: { S: 'a' } } }),
      );
    await put('notice#1');
    await expect(put('template#1')).rejects.toThrow(/dynamodb:PutItem.*condition/);
  });

  test("an event cannot pose as another source's", async () => {
    const put = (Source) =>
      new EventBridgeClient(as('settle')).send(
        new PutEventsCommand({ Entries: [{ Source, DetailType: 'Test', Detail: '{}' }] }),
      );
    expect(await put('squall')).toMatchObject({ FailedEntryCount: 0 });
    await expect(put('pipeline')).rejects.toThrow(/events:PutEvents/);
  });

  test("a schedule takes Scheduler's own role, and a target that this role may write to", async () => {
    const { GroupName, Target } = named('Scheduler::Schedule', 'SelfCheck').properties;
    const create = (change) =>
      new SchedulerClient(as('api')).send(
        new CreateScheduleCommand({
          Name: 'yearly',
          GroupName,
          State: 'DISABLED',
          ScheduleExpression: 'cron(0 0 1 1 ? *)',
          FlexibleTimeWindow: { Mode: 'OFF' },
          Target: { ...Target, ...change },
        }),
      );
    await expect(create({ RoleArn: named('Lambda::Function', 'Hold').properties.Role })).rejects.toThrow(
      /iam:PassRole/,
    );
    await expect(create({ Arn: arn('sqs', 'other') })).rejects.toThrow(/sqs:SendMessage/);
    await create({});
  });

  test('a missing grant is found in the recording, and a host that did not opt in is not', async () => {
    const asIfByFunctions = (await sandbox.control('Calls'))
      .filter(({ denial }) => denial)
      .map((call) => ({ ...call, caller: named('Lambda::Function', 'Hold').name }));
    const missing = missingGrants(asIfByFunctions);
    expect(missing).toContainEqual(expect.stringMatching(/Notify.*no policy allows the s3:GetObject action/));
    expect(missing.filter((text) => /instance.*condition/.test(text))).toEqual([]);
  });
});

test.each([
  ['AWS::IAM::Policy', 'Runs', /RunsRole.*lambda:InvokeFunction/],
  ['AWS::IAM::Policy', 'Schedules', /SchedulesRole.*sqs:SendMessage/],
  ['AWS::IAM::Policy', 'Admit', /AdmitRole.*logs:CreateLogStream/],
  ['AWS::SQS::QueuePolicy', 'Triggers', /events.amazonaws.com.*sqs:SendMessage.*Triggers/],
  ['AWS::SQS::QueuePolicy', 'DeadLetters', /events.amazonaws.com.*sqs:SendMessage.*DeadLetters/],
  ['AWS::SNS::TopicPolicy', 'Topic', /cloudwatch.amazonaws.com.*sns:Publish/],
  ['AWS::Lambda::Permission', 'ExecutionDied', /events.amazonaws.com.*Sweeper.*condition/],
  ['AWS::Lambda::Permission', 'ApiHttp', /apigateway.amazonaws.com.*lambda:InvokeFunction/],
])('a stack without the %s of %s does not start', (type, part, message) => {
  const kept = Object.entries(template.Resources).filter(([id, { Type }]) => Type !== type || !id.includes(part));
  const broken = resolveStack({ Resources: Object.fromEntries(kept) }, 'Squall', '');
  expect(() => stackAccess(broken, { list: async () => [] })).toThrow(message);
});
