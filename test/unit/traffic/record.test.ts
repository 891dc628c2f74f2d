import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { brotliCompressSync, deflateRawSync, gunzipSync, gzipSync } from 'node:zlib';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startProxy } from '../../../shared/proxy/proxy.ts';
import { Recorder } from '../../../shared/traffic/record/recorder.ts';
import { AFTERMATH_MS } from '../../../shared/traffic/record/unseen.ts';
import { until } from '../proxy/support.ts';
import { ask, record, replay, SETTINGS, serve } from './support.ts';

it('keeps binary, compressed, chunked and large bodies, and finds one changed byte in each', async () => {
  const bodies = { '/binary': randomBytes(5000), '/large': randomBytes(3 * 2 ** 20) };
  for (const name of ['/gzip', '/br', '/chunked']) bodies[name] = Buffer.from('naïve 文 '.repeat(500));
  const service = await serve(({ url }, response) => {
    const body = bodies[url];
    const compress = { '/gzip': gzipSync, '/br': brotliCompressSync }[url];
    if (compress) response.setHeader('content-encoding', url.slice(1)).end(compress(body));
    else if (url === '/chunked') response.write(body.subarray(0, 3), () => response.end(body.subarray(3)));
    else response.end(body);
  });
  const { file, log } = await record(service.url, async (url) => {
    for (const [path, body] of Object.entries(bodies)) expect((await ask(url + path)).equals(body)).toBe(true);
  });
  expect(log._squall.counts).toMatchObject({ recorded: 5, digested: 1, dropped: 0 });
  expect(await replay(file, service.url)).toMatchObject({ sent: 5, matched: 5, bodiesNotCompared: 0 });
  for (const body of Object.values(bodies)) body[0] ^= 1;
  expect(await replay(file, service.url)).toMatchObject({ sent: 5, differed: 5 });
});

it('sends binary and compressed request bodies again as they were', async () => {
  const [service, bytes] = [await serve(() => ({})), randomBytes(3000)];
  const { file } = await record(service.url, async (url) => {
    await ask(url, { method: 'PUT', body: bytes });
    await ask(url, { method: 'POST', body: gzipSync(bytes), headers: { 'content-encoding': 'gzip' } });
  });
  await replay(file, service.url, { allowWrites: true, concurrency: 1 });
  expect([service.seen[2].body, gunzipSync(service.seen[3].body)]).toEqual([bytes, bytes]);
});

it('redacts secrets wherever they stand, and replay supplies fresh ones', async () => {
  const service = await serve((_, response) => {
    response.setHeader('set-cookie', 'sid=s3cr3t').setHeader('content-encoding', 'gzip');
    response.end(gzipSync(JSON.stringify({ user: 'ann', accessToken: `s3cr3t${Math.random()}` })));
  });
  const { file, text } = await record(service.url, (url) =>
    ask(`${url}/login?api_key=s3cr3t&page=2`, {
      method: 'POST',
      headers: { authorization: 'Basic s3cr3t', cookie: 'a=s3cr3t' },
      body: JSON.stringify({ user: 'ann', login: { password: 's3cr3t' } }),
    }),
  );
  expect(service.seen[0].headers.authorization).toBe('Basic s3cr3t');
  expect(text).not.toContain('s3cr3t');
  const secrets = { Authorization: 'Basic new', 'api-key': 'a&b', password: 'say "hi"' };
  const summary = await replay(file, service.url, { allowWrites: true, secrets });
  expect(summary).toMatchObject({ matched: 1, missingSecrets: ['cookie'] });
  const { url, headers, body } = service.seen[1];
  expect([url, headers.authorization, headers.cookie]).toEqual(['/login?api_key=a%26b&page=2', 'Basic new', undefined]);
  expect(JSON.parse(body)).toEqual({ user: 'ann', login: { password: 'say "hi"' } });
});

it('passes TLS untouched, and says so', async () => {
  const server = createServer((socket) => socket.pipe(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const hello = Buffer.from([0x16, 3, 1, 0, 2, 1, 0]);
  const { log } = await record(`http://127.0.0.1:${server.address().port}`, async (url) => {
    const socket = connect(new URL(url).port, '127.0.0.1').end(hello);
    expect(Buffer.concat(await socket.toArray())).toEqual(hello);
  });
  expect(log.comment).toContain('1 connection not readable (such as TLS)');
});

it('counts what it leaves out of a sample', async () => {
  const service = await serve(() => ({}));
  const send = async (url) => {
    for (let sent = 0; sent < 60; sent++) await ask(url);
  };
  const { log } = await record(service.url, send, { samplePercent: 50 });
  const { recorded, notSampled } = log._squall.counts;
  expect([log.entries.length, recorded + notSampled]).toEqual([recorded, 60]);
  expect(Math.min(recorded, notSampled)).toBeGreaterThan(0);
});

it('answers every request while the store hangs, and counts what it drops', async () => {
  const body = Buffer.alloc(2 ** 20, 'a');
  const service = await serve((_, response) => response.end(body));
  const stuck = Promise.withResolvers();
  const recorder = new Recorder(SETTINGS, () => stuck.promise);
  const proxy = await startProxy({
    listen: { host: '127.0.0.1', port: 0 },
    upstream: () => ({ host: '127.0.0.1', port: service.port }),
    decide: (head) => recorder.entry(head),
  });
  for (let sent = 0; sent < 45; sent++) expect((await ask(`http://127.0.0.1:${proxy.port}`)).length).toBe(body.length);
  await until(() => expect(recorder.counts.dropped).toBeGreaterThan(0));
  stuck.resolve();
  await proxy.close();
  await recorder.backlog.drain();
  expect(recorder.counts.recorded + recorder.counts.dropped).toBe(45);
});

it('leaves out and counts a request that is under way when it stops', async () => {
  const stored = [];
  const recorder = new Recorder(SETTINGS, async (entries, counts) => void stored.push({ entries, counts }));
  recorder.entry({ method: 'GET', target: '/', version: '1.1', headers: [] });
  await recorder.stop();
  expect(stored).toMatchObject([{ entries: [], counts: { incomplete: 1 } }]);
});

it('keeps an answered request whose call is under way when it stops', async () => {
  const stored = [];
  const recorder = new Recorder(SETTINGS, async (entries) => void stored.push(...entries));
  const head = { method: 'GET', target: '/', version: '1.1', headers: [] };
  const { tap } = recorder.entry(head);
  recorder.call(head, 1);
  tap.response({ status: 200, reason: 'OK', version: '1.1', headers: [] });
  tap.end(true);
  await recorder.stop();
  expect([stored.length, recorder.counts.untiedCalls]).toEqual([1, 1]);
});

const cutShort = (recorder, head) => recorder.entry(head).tap.end(false);
it.each([
  ['a request was cut short', cutShort, ['untied', 'timing']],
  ['an unreadable connection has closed', (recorder) => recorder.opaque().end(), ['untied', 'timing']],
  ['an unreadable connection is open', (recorder) => recorder.opaque(), ['untied', 'untied']],
  ['nothing is unseen', () => {}, ['timing', 'timing']],
])('ties by timing only what cannot be the call of an unseen request: %s', async (_, disturb, expected) => {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const stored = [];
  const recorder = new Recorder(SETTINGS, async (entries) => void stored.push(...entries));
  const head = { method: 'GET', target: '/', version: '1.1', headers: [] };
  const serveWithCall = (headers) => {
    const taps = [recorder.entry({ ...head, headers }), recorder.call({ ...head, headers }, 1)];
    for (const { tap } of taps.filter(Boolean).toReversed()) {
      tap.response({ status: 200, reason: 'OK', version: '1.1', headers: [] });
      tap.end(true);
    }
  };
  disturb(recorder, head);
  serveWithCall(['traceparent', '00-abc-def-01']);
  serveWithCall([]);
  now += AFTERMATH_MS;
  serveWithCall([]);
  await recorder.stop();
  const ties = stored.map(JSON.parse).map(({ _calls, _untiedCalls }) => (_untiedCalls ? 'untied' : _calls[0]._tiedBy));
  expect(ties).toEqual(['header', ...expected]);
});

it('keeps only a digest of a body that it cannot decode, and so cannot redact', async () => {
  let body = deflateRawSync(JSON.stringify({ password: 's3cr3t'.repeat(9) }));
  const service = await serve((_, response) => response.setHeader('content-encoding', 'deflate').end(body));
  const { file, log } = await record(service.url, ask);
  expect([log.entries[0].response.content.text, log._squall.counts.digested]).toEqual([undefined, 1]);
  expect(await replay(file, service.url)).toMatchObject({ matched: 1, bodiesNotCompared: 0 });
  body = deflateRawSync('{}');
  expect(await replay(file, service.url)).toMatchObject({ differed: 1 });
});

it('lets traffic pass while it redacts a large body', async () => {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now++);
  onTestFinished(() => clock.mockRestore());
  const stored = [];
  const recorder = new Recorder(SETTINGS, async (entries) => void stored.push(...entries));
  const { tap } = recorder.entry({ method: 'GET', target: '/', version: '1.1', headers: [] });
  tap.response({ status: 200, reason: 'OK', version: '1.1', headers: [] });
  tap.responseBody(Buffer.from(JSON.stringify(Array(40_000).fill({ token: 's3cr3t' }))));
  tap.end(true);
  let [turns, stopped] = [0, false];
  void recorder.stop().then(() => (stopped = true));
  for (; !stopped; turns++) await new Promise(setImmediate);
  expect(turns).toBeGreaterThan(10);
  expect(stored[0].includes('s3cr3t')).toBe(false);
});
