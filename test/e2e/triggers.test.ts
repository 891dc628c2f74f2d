import { readFileSync } from 'node:fs';
import { GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { experiment, frozenOn, SOON, untilFrozen } from './experiments.ts';

const ID = 'unattended';
const FREEZE = { process: 'shop-orders', duration: '6s' };
let sandbox: TestSandbox;

const runsBy = async (kind) =>
  (await sandbox.api('listRuns', { template: ID })).items.filter((run) => run.trigger.kind === kind);

async function apply(cron) {
  const unattended = { schedule: { cron }, triggers: [{ on: 'deploy', source: 'codedeploy', application: 'shop' }] };
  const template = experiment(ID, 'process-pause', FREEZE, unattended);
  expect(await sandbox.cli('apply', sandbox.file(template))).toMatchObject({ code: 0 });
}

async function expectOneRun(kind) {
  await untilFrozen(sandbox, 'shop-orders');
  const [run] = await runsBy(kind);
  expect(await sandbox.ended(run.id)).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
  expect(await frozenOn(sandbox.hosts, 'shop-orders')).toEqual([]);
  const sqs = new SQSClient(sandbox.aws());
  for (const QueueUrl of [sandbox.outputs.TriggerQueueUrl, sandbox.outputs.DeadLetterQueueUrl]) {
    const AttributeNames = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'];
    const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames }));
    expect(Object.values(Attributes)).toEqual(['0', '0']);
  }
  expect(await runsBy(kind)).toHaveLength(1);
}

// Daily, at a time half a day away, so that the only ticks are the test's own.
const hour = (new Date().getUTCHours() + 12) % 24;

beforeAll(async () => {
  sandbox = await startSandbox();
  await apply(`0 ${hour} * * *`);
  const manual = await sandbox.cli('run', ID, '--json');
  expect(JSON.parse(manual.stdout)).toMatchObject({ verdict: 'passed' });
  expect(await sandbox.cli('approve', ID)).toMatchObject({ code: 0 });
});
afterAll(() => sandbox?.stop());

test('a finished run is published, and audited in a chain that verifies', async () => {
  const [run] = await runsBy('manual');
  const finished = async () =>
    (await sandbox.control('Events')).filter((event) => event['detail-type'].includes('Run Finished'));
  await expect.poll(finished, SOON).toHaveLength(1);
  expect(JSON.stringify(await finished())).toContain(run.id);
  expect(await sandbox.control('Invoke', { name: 'sweeper' })).not.toHaveProperty('error');
  expect(await sandbox.cli('audit', 'verify')).toMatchObject({ code: 0 });
});

test('a cron tick that is delivered twice starts one run', async () => {
  await sandbox.control('FireSchedule', { name: ID, at: Math.floor(Date.now() / 60_000) * 60_000, times: 2 });
  await expectOneRun('schedule');
});

test('a deployment event that is delivered twice starts one run', async () => {
  const sample = JSON.parse(readFileSync('events/samples/codedeploy.json', 'utf8'));
  const event = { ...sample, time: new Date().toISOString() };
  await sandbox.control('DeliverEvent', event);
  await sandbox.control('DeliverEvent', event);
  await expectOneRun('deploy');
  expect((await runsBy('deploy'))[0].trigger.deploymentId).toBe(sample.detail.deploymentId);
});
