import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { apiHandler } from '../../../functions/wiring/api-handler.ts';
import { queueHandler } from '../../../functions/wiring/queue-handler.ts';
import { taskHandler } from '../../../functions/wiring/task-handler.ts';

const log = { info() {}, error() {} };
const context = { awsRequestId: 'request', getRemainingTimeInMillis: () => 900_000 };

describe('a queue', () => {
  const consume = async (body) => {
    if (JSON.parse(body) === 'unlucky') throw new Error('throttled');
  };
  const isMalformed = (error) => error instanceof SyntaxError;
  const event = { Records: ['{', '"unlucky"', '"fine"'].map((body, n) => ({ messageId: `m${n}`, body })) };

  test('sets a malformed message aside at once, and retries only the one that failed', async () => {
    const dead = [];
    const handler = queueHandler({ log, consume, isMalformed, deadLetter: async (body) => dead.push(body) });
    expect(await handler(event, context)).toEqual({ batchItemFailures: [{ itemIdentifier: 'm1' }] });
    expect(dead).toEqual(['{']);
  });

  test('keeps a malformed message that it cannot set aside', async () => {
    const handler = queueHandler({ log, consume, isMalformed, deadLetter: () => Promise.reject(new Error('down')) });
    expect((await handler(event, context)).batchItemFailures).toEqual([
      { itemIdentifier: 'm0' },
      { itemIdentifier: 'm1' },
    ]);
  });
});

describe('the API', () => {
  const echo = apiHandler(log, async (call) => ({ status: 200, body: call }));
  const request = {
    routeKey: 'POST /aborts/{id}',
    pathParameters: { id: 'allowed' },
    requestContext: { authorizer: { iam: { userArn: 'arn:caller' } } },
  };

  test("compresses an answer that is over Lambda's limit, or else says that it is too large", async () => {
    const body = { hosts: '界'.repeat(2_100_000) };
    const large = apiHandler(log, async () => ({ status: 200, body }));
    const reply = await large({ ...request, headers: { 'accept-encoding': 'gzip, br' } }, context);
    expect(reply).toMatchObject({ statusCode: 200, isBase64Encoded: true, headers: { 'content-encoding': 'gzip' } });
    expect(JSON.parse(gunzipSync(Buffer.from(reply.body, 'base64')))).toEqual(body);
    expect(await large(request, context)).toMatchObject({
      statusCode: 413,
      body: expect.stringContaining('too-large'),
    });
  });

  test('takes the id from the path and the caller from AWS, whatever the body says', async () => {
    const body = Buffer.from('{"id":"other","reason":"慢"}').toString('base64');
    const reply = await echo({ ...request, body, isBase64Encoded: true }, context);
    expect(JSON.parse(reply.body)).toEqual({
      route: 'abortRun',
      callerArn: 'arn:caller',
      input: { id: 'allowed', reason: '慢' },
    });
  });

  test.each([
    [{ body: '{' }, 400],
    [{ body: '[]' }, 400],
    [{ body: 'null' }, 400],
    [{ requestContext: {} }, 403],
    [{ routeKey: 'GET /nothing' }, 404],
  ])('answers %j with %i', async (change, statusCode) => {
    expect(await echo({ ...request, ...change }, context)).toMatchObject({ statusCode });
  });
});

describe('a task', () => {
  const handler = taskHandler(
    { log, clock: { now: () => 0 }, table: { get: async () => undefined } },
    { hold: async (_, __, handOverAt) => ({ handOverAt }) },
  );

  test('is told to hand over before Lambda ends it', async () => {
    expect(await handler({ runId: 'run', task: 'hold' }, context)).toEqual({ handOverAt: 840_000 });
  });

  test("is refused by another task's function", async () => {
    await expect(handler({ runId: 'run', task: 'observe' }, context)).rejects.toThrow('one of the tasks hold');
  });
});
