import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { deliverNotice } from '../../../shared/notices/deliver.ts';
import { memoryServices } from '../../support/memory/services.ts';

const KINDS = ['slack', 'dingtalk', 'webhook'];
const notice = { id: 'n1', channels: [], page: false, subject: 'Failed', text: 'Why', runId: 'run-1', owner: 'orders' };

/** One loopback server plays all three webhooks. `answers` changes how one of them replies. */
async function setUp() {
  const got = { slack: [], dingtalk: [], webhook: [], own: [], mail: [] };
  const answers = {};
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://localhost');
    const kind = url.pathname.split('/')[1];
    got[kind].push({ query: url.searchParams, body: await json(request) });
    const [status, body, headers] = (await answers[kind]?.()) ?? [200, '{"errcode":0}'];
    response.writeHead(status, headers).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const base = `http://127.0.0.1:${server.address().port}`;
  const secrets = {
    slack: `${base}/slack/TOKEN\n`,
    dingtalk: `${base}/dingtalk?access_token=TOKEN SECkey`,
    webhook: `${base}/webhook/TOKEN`,
  };
  const named = Object.fromEntries(KINDS.map((kind) => [kind, { kind, parameter: kind }]));
  const s = memoryServices({
    policy: { page: 'dingtalk', channels: { ...named, again: named.slack, mail: { kind: 'sns', topicArn: 'mail' } } },
    channels: {
      stackTopicArn: 'own',
      publish: async (topic, message) => got[topic].push(message),
      secret: async (name) => secrets[name],
    },
  });
  const counts = () => Object.fromEntries(Object.entries(got).map(([kind, list]) => [kind, list.length]));
  return { s, got, answers, secrets, counts, deliver: (changes) => deliverNotice(s, { ...notice, ...changes }) };
}

test("the stack's topic gets everything, and the page channel only pages", async () => {
  const { deliver, counts } = await setUp();
  await deliver({});
  expect(counts()).toEqual({ own: 1, mail: 0, slack: 0, dingtalk: 0, webhook: 0 });
  await deliver({ id: 'n2', page: true, channels: ['mail'] });
  expect(counts()).toEqual({ own: 2, mail: 1, slack: 0, dingtalk: 1, webhook: 0 });
  await deliver({ id: 'n3', page: true, topicHasIt: true });
  expect(counts()).toMatchObject({ own: 2, dingtalk: 2 });
});

test('a notice arrives once, however often it is queued or its channel is named', async () => {
  const { deliver, counts } = await setUp();
  const twice = { channels: ['slack', 'again', 'dingtalk'], page: true };
  await Promise.allSettled([deliver(twice), deliver(twice)]);
  await deliver(twice);
  expect(counts()).toEqual({ own: 1, mail: 0, slack: 1, dingtalk: 1, webhook: 0 });
});

test('a channel that hangs and then fails delays no other, and alone is retried', async () => {
  const { deliver, counts, answers } = await setUp();
  const hung = Promise.withResolvers();
  answers.slack = () => hung.promise;
  const first = deliver({ channels: KINDS });
  await vi.waitFor(() => expect(counts()).toMatchObject({ own: 1, dingtalk: 1, webhook: 1 }), 20_000);
  hung.resolve([503, '']);
  await expect(first).rejects.toThrow(/answered 503/);

  answers.slack = undefined;
  await deliver({ channels: KINDS });
  expect(counts()).toEqual({ own: 1, mail: 0, slack: 2, dingtalk: 1, webhook: 1 });
});

test.each([
  ['dingtalk', [200, '{"errcode":310000,"errmsg":"sign not match"}'], /310000: sign not match/],
  ['webhook', [302, '', { location: '/slack' }], /answered 302/],
])('%s has not got a notice that it answers with %j', async (kind, answer, why) => {
  const { deliver, answers } = await setUp();
  answers[kind] = () => answer;
  const error = await deliver({ channels: [kind] }).catch((thrown) => thrown);
  expect(error.message).toMatch(why);
  expect(error.message).not.toMatch(/TOKEN|SECkey/);
});

test('a parameter that holds no address is named, and not quoted', async () => {
  const { deliver, secrets } = await setUp();
  secrets.slack = 'hooks.example/TOKEN';
  const error = await deliver({ channels: ['slack'] }).catch((thrown) => thrown);
  expect(error.message).toMatch(/slack: its parameter must hold an http or https address/);
  expect(error.message).not.toContain('TOKEN');
});

test('a channel that the policy no longer has is an error, after the others are served', async () => {
  const { deliver, counts } = await setUp();
  await expect(deliver({ channels: ['constructor', 'slack'] })).rejects.toThrow('no channel "constructor"');
  expect(counts()).toMatchObject({ own: 1, slack: 1 });
});

test('a page gets through while the table is down', async () => {
  const { s, deliver, counts } = await setUp();
  s.table.get = s.table.put = () => Promise.reject(new Error('down'));
  await deliver({ page: true });
  expect(counts()).toMatchObject({ own: 1, dingtalk: 1 });
});

test('DingTalk messages are signed', async () => {
  const { s, deliver, got } = await setUp();
  await deliver({ channels: ['dingtalk'] });
  const timestamp = String(s.clock.now());
  const sign = createHmac('sha256', 'SECkey').update(`${timestamp}\nSECkey`).digest('base64');
  expect(Object.fromEntries(got.dingtalk[0].query)).toEqual({ access_token: 'TOKEN', timestamp, sign });
});

test("users' text stays text", async () => {
  const { deliver, got } = await setUp();
  const subject = `<!channel>\r\n${'😀'.repeat(60)}`;
  const text = '*bold* <@U1> & "@all"';
  await deliver({ channels: KINDS, subject, text });

  expect(JSON.stringify(got.slack[0].body)).not.toMatch(/[<>]/);
  expect(got.slack[0].body.blocks[1].text).toMatchObject({
    type: 'plain_text',
    text: '*bold* &lt;@U1&gt; &amp; "@all"',
  });
  expect(got.dingtalk[0].body).toEqual({
    msgtype: 'text',
    text: { content: `${subject}\n${text}` },
    at: { isAtAll: false },
  });
  expect(got.webhook[0].body).toMatchObject({ id: 'n1', subject, text, runId: 'run-1', owner: 'orders' });
  expect(got.own[0].subject).toMatch(/^<!channel> (😀){43}…$/u);
  expect(got.own[0].message).toContain(text);
});
