import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import validateAsl from 'asl-validator';
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { describe, expect, test } from 'vitest';
import { triggerPatterns } from '../../events/patterns.ts';
import { Squall } from '../../infra/index.ts';
import { queuedNotice } from '../../shared/notices/queued-notice.ts';
import { packagePath } from '../../shared/package-path.ts';
import { FUNCTIONS } from '../../shared/stack/functions.ts';
import { gaugeLine, loadFunction } from './load-function.ts';
import { appWith, synthesise } from './synthesise.ts';

const stack = synthesise();

const patternsTo = ({ ref }, from = stack) =>
  from
    .all('Events::Rule')
    .filter(({ Targets }) => Targets.some(({ Arn }) => Arn === ref))
    .map((rule) => rule.EventPattern ?? rule.ScheduleExpression);
const codeOf = ({ Code }, from = stack) => join(from.outdir, `asset.${Code.S3Key.replace('.zip', '')}`);

describe('functions', () => {
  test.each(Object.keys(FUNCTIONS))('%s starts with the environment that the stack gives it', async (name) => {
    const lambda = stack.lambda(name);
    expect(lambda).toMatchObject({ Runtime: 'nodejs26.x', Architectures: ['arm64'] });
    expect(stack.one('Logs::LogGroup', `Functions${name}`).RetentionInDays).toBeGreaterThan(0);
    // Node 26 takes a third parameter for a callback, and refuses to start.
    expect((await loadFunction(codeOf(lambda), lambda.Environment.Variables)).parameters).toBeLessThanOrEqual(2);
  });

  test('both queues report failures by message, and end in the dead-letter queue', () => {
    const mappings = stack.all('Lambda::EventSourceMapping');
    expect(mappings).toHaveLength(2);
    for (const { FunctionResponseTypes, EventSourceArn, FunctionName } of mappings) {
      const queue = stack.all('SQS::Queue').find(({ ref }) => ref === EventSourceArn);
      const consumer = stack.all('Lambda::Function').find(({ ref }) => ref === FunctionName);
      expect(FunctionResponseTypes).toEqual(['ReportBatchItemFailures']);
      expect(queue.RedrivePolicy.deadLetterTargetArn).toBe(stack.one('SQS::Queue', 'DeadLetters').ref);
      expect(queue.VisibilityTimeout).toBeGreaterThan(consumer.Timeout);
    }
  });
});

test('a policy far larger than an environment arrives whole, with a rule for every kill alarm', () => {
  const alarms = Array.from({ length: 40 }, (_, n) => `alarm-${n}-${'x'.repeat(150)}`);
  const large = synthesise(`kill-alarms: [${alarms}]`);
  const kill = large.lambda('kill');
  expect(JSON.parse(readFileSync(join(codeOf(kill, large), 'policy.json'), 'utf8')).killAlarms).toEqual(alarms);
  const patterns = patternsTo(kill, large);
  expect(patterns.flatMap(({ detail }) => detail?.alarmName ?? [])).toEqual(alarms);
  for (const pattern of patterns) expect(JSON.stringify(pattern).length).toBeLessThanOrEqual(2048);
});

test('a bad policy stops synthesis, with its line', () => {
  expect(() => synthesise('preset: production\napproval: nobody')).toThrow(/squall\.yaml:2:\d+: approval/);
});

test("the construct works inside a user's stack", () => {
  const { app, props } = appWith();
  const mine = new Stack(app, 'Mine', { env: { account: '111122223333', region: 'eu-west-1' } });
  new Squall(mine, 'Chaos', { ...props, killSwitchConcurrency: 2 });
  const template = Template.fromStack(mine);
  template.hasOutput('ApiUrl', {});
  template.resourcePropertiesCountIs('AWS::Lambda::Function', { ReservedConcurrentExecutions: 2 }, 1);
});

test('the state machine is valid, and each task outlasts its function', () => {
  const text = stack.one('StepFunctions::StateMachine').DefinitionString;
  const definition = JSON.parse(text.replace(/<(\w+)>/g, 'arn:aws:lambda:us-east-1:111122223333:function:$1'));
  expect(validateAsl(definition).errors).toEqual([]);
  const tasks = Object.values(JSON.parse(text).States).filter(({ Type }) => Type === 'Task');
  expect(tasks).toHaveLength(8);
  for (const { Resource, TimeoutSeconds } of tasks) {
    expect(TimeoutSeconds).toBeGreaterThan(stack.all('Lambda::Function').find(({ ref }) => ref === Resource).Timeout);
  }
});

test('documents keep their old versions, and name the hashes of the shipped files', () => {
  expect(stack.all('SSM::Document').map(({ UpdateMethod }) => UpdateMethod)).toEqual(Array(7).fill('NewVersion'));
  const { Variables } = stack.lambda('hold').Environment;
  for (const key of [
    Variables.SQUALL_AGENT_KEY,
    Variables.SQUALL_RUNTIME_X64_KEY,
    Variables.SQUALL_RUNTIME_ARM64_KEY,
  ]) {
    const sha256 = createHash('sha256')
      .update(readFileSync(join(stack.outdir, `asset.${key}`)))
      .digest('hex');
    expect(JSON.stringify(stack.one('SSM::Document', 'Inject').Content)).toContain(sha256);
  }
});

test('the audit is locked as the policy says, never expires and outlives the stack', () => {
  const audit = stack.one('S3::Bucket', 'Audit');
  expect(audit.ObjectLockConfiguration.Rule.DefaultRetention).toEqual({ Days: 30, Mode: 'COMPLIANCE' });
  expect(audit.LifecycleConfiguration).toBeUndefined();
  expect([audit.DeletionPolicy, stack.one('DynamoDB::Table').DeletionPolicy]).toEqual(
    Array(2).fill('RetainExceptOnCreate'),
  );
});

describe('rules', () => {
  test('deployments and alarms reach the trigger queue', () => {
    expect(patternsTo(stack.one('SQS::Queue', 'Triggers'))).toEqual(Object.values(triggerPatterns));
  });

  test("an event, or one of the policy's alarms, pulls the kill switch", () => {
    expect(patternsTo(stack.lambda('kill'))).toMatchObject([
      { 'detail-type': ['Squall Kill Switch'] },
      { detail: { alarmName: ['shop-down'], state: { value: ['ALARM'] } } },
    ]);
  });

  test('the sweeper wakes every minute, and when an execution dies', () => {
    const stateMachineArn = [stack.one('StepFunctions::StateMachine').ref];
    expect(patternsTo(stack.lambda('sweeper'))).toMatchObject([
      'rate(1 minute)',
      { detail: { stateMachineArn, status: ['ABORTED', 'FAILED', 'TIMED_OUT'] } },
    ]);
  });
});

describe('alarms', () => {
  test('each links to an entry of the runbook, and goes to the topic', () => {
    const headings = readFileSync(packagePath('docs/runbook.md'), 'utf8').match(/^#+ .*/gm);
    const anchors = headings.map((heading) => heading.replace(/^#+ /, '').toLowerCase().replaceAll(' ', '-'));
    expect(stack.all('CloudWatch::Alarm')).toHaveLength(5);
    for (const { AlarmDescription, AlarmActions } of stack.all('CloudWatch::Alarm')) {
      expect(anchors).toContain(/docs\/runbook\.md#(\S+)/.exec(AlarmDescription)[1]);
      expect(AlarmActions).toEqual([stack.one('SNS::Topic').ref]);
    }
  });

  test('each becomes a notice that pages', () => {
    const { EventPattern, Targets } = stack.one('Events::Rule', 'Page');
    expect(EventPattern.detail.alarmName).toEqual(stack.all('CloudWatch::Alarm').map(({ ref }) => ref));
    expect(Targets[0].Arn).toBe(stack.one('SQS::Queue', 'Notices').ref);
    const message = Targets[0].InputTransformer.InputTemplate;
    expect(queuedNotice.parse(JSON.parse(message))).toMatchObject({ page: true, topicHasIt: true });
  });

  test('they watch the metric that the functions write', async () => {
    const { Namespace, MetricName, Dimensions } = stack.one('CloudWatch::Alarm', 'silentsweeper');
    const line = await gaugeLine(stack.lambda('sweeper').Environment.Variables.SQUALL_DEPLOYMENT, MetricName);
    expect(line._aws.CloudWatchMetrics).toMatchObject([
      { Namespace, Dimensions: [Dimensions.map(({ Name }) => Name)], Metrics: [{ Name: MetricName }] },
    ]);
    expect(line).toMatchObject({ [Dimensions[0].Name]: Dimensions[0].Value, [MetricName]: 1 });
  });
});
