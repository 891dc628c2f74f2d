import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { arn } from '../../sandbox/aws/account.ts';
import { openFauxqs } from '../../sandbox/aws/fauxqs.ts';
import { type Functions, hostFunctions } from '../../sandbox/aws/lambda-host.ts';
import { createQueues } from '../../sandbox/aws/sqs.ts';
import { startMappings } from '../../sandbox/aws/sqs-mappings.ts';
import { resolveStack } from '../../sandbox/aws/stack.ts';

const HANDLER = `export async function handler(event, context) {
  if (event.spin) for (;;);
  if (event.fail) throw new RangeError('asked to');
  if (!event.Records) return { left: context.getRemainingTimeInMillis(), env: process.env };
  for (const { body } of event.Records) console.log(body);
  const bad = event.Records.filter(({ body }) => body === 'bad');
  return { batchItemFailures: bad.map(({ messageId }) => ({ itemIdentifier: messageId })) };
}`;
const code = { Code: { S3Bucket: 'b', S3Key: 'k' }, Handler: 'index.handler', Role: 'role' };
const arnOf = (id) => ({ 'Fn::GetAtt': [id, 'Arn'] });
const Resources = {
  Single: { Type: 'AWS::Lambda::Function', Properties: { ...code, Timeout: 3, ReservedConcurrentExecutions: 1 } },
  Consumer: { Type: 'AWS::Lambda::Function', Properties: { ...code, Timeout: 30 } },
  Dead: { Type: 'AWS::SQS::Queue' },
  Work: {
    Type: 'AWS::SQS::Queue',
    Properties: { VisibilityTimeout: 2, RedrivePolicy: { deadLetterTargetArn: arnOf('Dead'), maxReceiveCount: 2 } },
  },
  Mapping: {
    Type: 'AWS::Lambda::EventSourceMapping',
    Properties: {
      EventSourceArn: arnOf('Work'),
      FunctionName: { Ref: 'Consumer' },
      FunctionResponseTypes: ['ReportBatchItemFailures'],
    },
  },
};

const dir = mkdtempSync(join(tmpdir(), 'squall-lambda-'));
const stack = resolveStack({ Resources }, 'Test', 'http://127.0.0.1:9');
const logged = [];
let functions: Functions;

beforeAll(() => {
  writeFileSync(join(dir, 'index.mjs'), HANDLER);
  const settings = { dir, secret: 'secret', endpoint: 'http://127.0.0.1:9', files: new Map([['b/k', dir]]) };
  functions = hostFunctions(stack, { ...settings, onLog: (line) => logged.push(line) });
});
afterAll(() => rmSync(dir, { recursive: true }));

test('a function has its own environment and deadline, and its errors keep their names', async () => {
  const { left, env } = JSON.parse((await functions.invoke('Test-Consumer', {})).json);
  expect(left).toBeLessThanOrEqual(30_000);
  expect(env.AWS_ACCESS_KEY_ID).toContain('Test-Consumer');
  expect(env).not.toHaveProperty('PATH');
  expect(await functions.invoke('Test-Consumer', { fail: true })).toMatchObject({ error: { errorType: 'RangeError' } });
});

test('a function is throttled at its concurrency, ended at its timeout, and then works again', async () => {
  const spinning = functions.invoke('Test-Single', { spin: true });
  await expect(functions.invoke('Test-Single', {})).rejects.toMatchObject({ name: 'TooManyRequestsException' });
  expect(await spinning).toMatchObject({ error: { errorType: 'Sandbox.Timedout' } });
  expect(await functions.invoke('Test-Single', {})).toHaveProperty('json');
});

test('only the failed message of a batch comes again, until it is dead-lettered', async () => {
  const queues = createQueues(stack, await openFauxqs(dir));
  for (const MessageBody of ['good', 'bad']) await queues.call('SendMessage', arn('sqs', 'Test-Work'), { MessageBody });
  startMappings(stack, queues, functions);
  await expect.poll(() => queues.hasMessages(arn('sqs', 'Test-Dead')), { timeout: 30_000 }).toBe(true);
  expect((await queues.call('ReceiveMessage', arn('sqs', 'Test-Dead'), {})).Messages).toMatchObject([{ Body: 'bad' }]);
  expect(logged.filter((line) => /^(good|bad)$/.test(line)).sort()).toEqual(['bad', 'bad', 'good']);
});
