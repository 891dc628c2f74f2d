import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { apiClient } from '../../../shared/aws/api-client.ts';

/** Answers with each `[status, body]` in turn, and after them not at all. */
async function serve(...replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ method: request.method, url: request.url, headers: request.headers, body: await text(request) });
    const reply = replies.shift();
    if (reply) response.writeHead(reply[0]).end(reply[1]);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const identity = { region: 'eu-west-1', credentials: { accessKeyId: 'KEY', secretAccessKey: 'secret' } };
  return { requests, call: apiClient(`http://127.0.0.1:${server.address().port}/stage/`, identity) };
}

test('fields go to the path, the query or the body, and calls are signed', async () => {
  const { call, requests } = await serve([200, '{"id":"a"}'], [200, '{}']);
  expect(await call('getTemplate', { id: 'a/b?c', version: 2, other: undefined })).toEqual({ id: 'a' });
  await call('releaseHost', { id: 'i-1', reason: '已检查' });
  expect(requests).toMatchObject([
    { method: 'GET', url: '/stage/templates/a%2Fb%3Fc?version=2', body: '' },
    { method: 'DELETE', url: `/stage/quarantine/i-1?reason=${encodeURIComponent('已检查')}`, body: '' },
  ]);
  expect(requests[0].headers.authorization).toMatch(
    /^AWS4-HMAC-SHA256 Credential=KEY\/\d{8}\/eu-west-1\/execute-api\//,
  );
});

test('a start is retried with the same request id', async () => {
  const { call, requests } = await serve([503, 'busy'], [200, '{"id":"r"}']);
  expect(await call('startRun', { templateId: 't', requestId: 'once' })).toEqual({ id: 'r' });
  expect(requests.map(({ body }) => JSON.parse(body).requestId)).toEqual(['once', 'once']);
});

test('a release that may have happened is not repeated, but a throttled one is', async () => {
  const { call, requests } = await serve([429, '{}'], [500, '{}'], [200, '{}']);
  await expect(call('releaseKill', {})).rejects.toMatchObject({ status: 500 });
  expect(requests).toHaveLength(2);
});

test('refusals keep their code and problems', async () => {
  const { call } = await serve(
    [400, '{"code":"bad","message":"No.","problems":[{}]}'],
    [403, '{"message":"Forbidden"}'],
  );
  await expect(call('status', {})).rejects.toMatchObject({ code: 'bad', message: 'No.', problems: [{}] });
  await expect(call('status', {})).rejects.toMatchObject({ code: 'access-denied' });
});

test('silence ends in a time-out', async () => {
  const { call } = await serve();
  await expect(call('status', {}, { timeoutMs: 50, attempts: 1 })).rejects.toMatchObject({ code: 'no-answer' });
});
