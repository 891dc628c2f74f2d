import { randomUUID } from 'node:crypto';
import { expect, it } from 'vitest';
import { openRecording } from '../../../shared/traffic/har/read-file.ts';
import { harEntry, harFile, replay, scratchFile, serve } from './support.ts';

it('sends only to the given URL, whatever the file or an answer names', async () => {
  const named = await serve(() => ({}));
  const service = await serve((_, response) => response.writeHead(302, { location: named.url }).end('{}'));
  const options = { status: 302, headers: [{ name: 'Host', value: `127.0.0.1:${named.port}` }] };
  const paths = ['/a', `//127.0.0.1:${named.port}/b`];
  const file = harFile(paths.map((path) => harEntry(named.url + path, {}, options)));
  expect(await replay(file, `${service.url}/base/`, { concurrency: 1 })).toMatchObject({ matched: 2 });
  expect(service.seen.map(({ url }) => url)).toEqual(paths.map((path) => `/base${path}`));
  expect(service.seen[0].headers.host).toBe(`127.0.0.1:${service.port}`);
  expect(named.seen).toEqual([]);
});

it('takes any status that comes back for a match, and retries none', async () => {
  const service = await serve(({ url }, response) => response.writeHead(Number(url.slice(1))).end('{}'));
  const file = harFile([401, 429, 503].map((status) => harEntry(`/${status}`, {}, { status })));
  expect(await replay(file, service.url)).toMatchObject({ sent: 3, matched: 3 });
  expect(service.seen).toHaveLength(3);
});

it('sends no write unless it is allowed, not even one that looks like a GET', async () => {
  const service = await serve(() => ({}));
  const file = harFile([
    harEntry('/read'),
    harEntry('/write', {}, { method: 'DELETE' }),
    harEntry('/write', {}, { headers: [{ name: 'X-HTTP-Method-Override', value: 'DELETE' }] }),
    harEntry('/write?_method=put'),
    harEntry('/write?_method=get&%5Fmethod=put'),
    harEntry('/write?X-HTTP-Method-Override=DELETE'),
  ]);
  expect(await replay(file, service.url)).toMatchObject({ sent: 1, skips: [{ count: 5, entries: [2, 3, 4, 5, 6] }] });
  expect(await replay(file, service.url, { headers: ['x-http-method', 'PUT'] })).toMatchObject({ sent: 0 });
  expect(service.seen.map(({ url }) => url)).toEqual(['/read']);
  expect(await replay(file, service.url, { allowWrites: true })).toMatchObject({ sent: 6 });
});

it('compares JSON by structure, and shows each difference by its path', async () => {
  const service = await serve((_, response) =>
    response.setHeader('etag', 'b').end('{"items":[{"n":1},{"n":"2"}],"id":9007199254740993,"b":2,"a":1.0}'),
  );
  const entry = harEntry('/');
  entry.response.content.text = '{"a":1,"b":2,"gone":true,"id":9007199254740992,"items":[{"n":1},{"n":2}]}';
  const { differing } = await replay(harFile([entry]), service.url, { compareHeaders: ['etag'] });
  expect(differing[0].differences).toEqual([
    { path: 'header.etag', expected: null, actual: '"b"' },
    { path: 'body.gone', expected: 'true', actual: null },
    { path: 'body.id', expected: '9007199254740992', actual: '9007199254740993' },
    { path: 'body.items[1].n', expected: '2', actual: '"2"' },
  ]);
  const ignore = ['$.gone', '/ body.id', 'body.**.n'];
  expect(await replay(harFile([entry]), service.url, { ignore })).toMatchObject({ matched: 1 });
});

it('learns what changes by itself, and still finds what is wrong', async () => {
  const service = await serve(() => ({ id: randomUUID(), total: 5 }));
  const file = harFile([harEntry('/orders/1', { id: 'a', total: 5 }), harEntry('/orders/2', { id: 'b', total: 6 })]);
  const { learned, differing } = await replay(file, service.url, { learn: true });
  expect(learned).toEqual(['/orders/* body.id']);
  expect(differing).toMatchObject([{ entry: 2, differences: [{ path: 'body.total' }] }]);
});

it('shows no supplied secret that the service quotes', async () => {
  const service = await serve(({ headers }) => ({ error: `No such key: ${headers.authorization.split(' ')[1]}` }));
  const file = harFile([harEntry('/', {}, { headers: [{ name: 'Authorization', value: '[REDACTED]' }] })]);
  const { differing } = await replay(file, service.url, { secrets: { authorization: 'Key s3cr3t-4f2a' } });
  expect(differing[0].differences).toEqual([
    { path: 'body.error', expected: null, actual: '"No such key: [REDACTED]"' },
  ]);
});

it('counts no answer as a difference', async () => {
  const service = await serve(() => new Promise(() => {}));
  const summary = await replay(harFile([harEntry('/')]), service.url, { timeoutMs: 50 });
  expect(summary).toMatchObject({ differed: 1, unanswered: 1, differing: [{ error: 'no whole answer within 50ms' }] });
});

const sound = JSON.stringify(harEntry('/'));
const withEntries = (text) => `{"log":{"entries":[${text}]}}`;

it.each([
  [withEntries(`${sound},{"request":}`), 'entry 2 is damaged'],
  [withEntries(`${sound},${sound.replace('"url"', '"uri"')}`), 'entry 2 is damaged: request.url'],
  [withEntries(`${sound},7,${sound}`), 'entry 2 is damaged: it is not an object'],
  [withEntries(`${sound} ${sound}`), 'not valid JSON, or is cut short, after entry 1'],
  [withEntries(`${sound},${sound}`).slice(0, -40), 'entry 2 is damaged: the file ends inside it'],
  ['{"entries":[]}', 'is not HAR: log'],
  ['\x1f\x8b', 'is not HAR, which is JSON'],
])('names what is damaged in file %#', async (text, message) => {
  await expect(openRecording(scratchFile(text))).rejects.toThrow(message);
});

it('counts and explains the entries that it cannot use', async () => {
  const file = harFile([harEntry('data:text/plain,a'), harEntry('/', {}, { status: 0 }), harEntry('wss://a/')]);
  expect((await replay(file, (await serve(() => ({}))).url)).skips).toEqual([
    { reason: 'its URL is not http or https', count: 2, entries: [1, 3] },
    { reason: 'it got no answer', count: 1, entries: [2] },
  ]);
});
