import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { IgnoreRules, pathText } from '../../../shared/traffic/compare/ignore.ts';
import { fits, parseJson } from '../../../shared/traffic/compare/values.ts';
import { parseEntry } from '../../../shared/traffic/har/parse.ts';
import { EntrySplitter } from '../../../shared/traffic/har/split.ts';
import { entryText } from '../../../shared/traffic/har/write.ts';
import { CallSheet } from '../../../shared/traffic/mock/match.ts';
import { rate } from '../../../shared/traffic/options.ts';
import { Redactor } from '../../../shared/traffic/redact.ts';
import { commandOf, encodeResp, RespReader } from '../../../shared/traffic/resp.ts';
import { atOnce } from '../../../shared/traffic/slices.ts';
import { harEntry } from './support.ts';

const SEEDED = { seed: 8, numRuns: 200 };
const bytes = fc.uint8Array().map((array) => Buffer.from(array));
const latin1 = bytes.map((buffer) => buffer.toString('latin1'));
const inPieces = (buffer, size) =>
  Array.from({ length: Math.ceil(buffer.length / size) }, (_, at) => buffer.subarray(at * size, (at + 1) * size));

it('finds the entries of any JSON, however it is cut', async () => {
  const objects = fc.array(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })), { maxLength: 4 });
  const finds = (entries, pages, size) => {
    const splitter = new EntrySplitter();
    const text = Buffer.from(JSON.stringify({ log: { pages, entries, comment: '"entries":[{' } }, null, size % 3));
    const found = inPieces(text, size).flatMap((piece) => [...splitter.read(piece)]);
    expect(JSON.stringify(found.map((one) => JSON.parse(one)))).toBe(JSON.stringify(entries));
    expect(JSON.parse(splitter.outline).log.entries).toHaveLength(entries.length);
  };
  await fc.assert(fc.property(objects, objects, fc.integer({ min: 1, max: 50 }), finds), SEEDED);
});

it('reads back any bytes that it wrote as HAR', async () => {
  const survives = (body, command, reply) => {
    const message = { headers: [], body: { bytes: body, size: body.length } };
    const read = parseEntry(
      entryText({
        ...{ at: 0, ms: 1, untied: 0 },
        request: { ...message, method: 'PUT', origin: 'http://a', target: '/' },
        response: { ...message, status: 200, reason: '' },
        calls: [{ at: 0, ms: 1, command, reply, port: 1, tiedBy: 'timing' }],
      }),
    );
    expect([read.request.body.bytes, read.response.body.bytes]).toEqual([body, body]);
    expect(read.calls).toMatchObject([{ command, reply }]);
  };
  await fc.assert(fc.property(bytes, fc.array(latin1, { minLength: 1 }), latin1, survives), SEEDED);
});

it('reads Redis commands however they are cut', async () => {
  const reads = (args, size) => {
    const words = ['SET', ...args];
    const text = encodeResp([{ line: `*${words.length}` }, ...words.map((bulk) => ({ line: '$', bulk }))]);
    const reader = new RespReader(1e6);
    const values = inPieces(Buffer.from(text + text, 'latin1'), size).flatMap((piece) => reader.read(piece));
    expect(values.map(commandOf)).toEqual([words, words]);
  };
  await fc.assert(fc.property(fc.array(latin1), fc.integer({ min: 1, max: 30 }), reads), SEEDED);
});

it('takes every path that it shows as an ignore rule', async () => {
  const ignores = (steps) => {
    const isIgnored = new IgnoreRules([pathText(['body', ...steps])]).for('/');
    expect([isIgnored(['body', ...steps]), isIgnored(['body', ...steps.slice(0, -1)])]).toEqual([true, false]);
  };
  await fc.assert(fc.property(fc.array(fc.oneof(fc.string(), fc.nat()), { minLength: 1 }), ignores), SEEDED);
});

it.each([
  ['50/s', 50],
  ['600 / min', 10],
  ['5 rps', 5],
  [20, 20],
])('reads the rate %s', (typed, perSecond) => expect(rate.parse(typed)).toBe(perSecond));

describe('redaction', () => {
  const redactor = new Redactor();

  it('leaves JSON whole, and hides a secret of any shape', async () => {
    const hides = (secret, name) => {
      const text = Buffer.from(JSON.stringify({ a: [{ client_secret: [secret] }], name })).toString('latin1');
      expect(JSON.parse(redactor.text(text))).toEqual({ a: [{ client_secret: '[REDACTED]' }], name });
    };
    await fc.assert(fc.property(fc.jsonValue(), fc.stringMatching(/^[a-z "\\]*$/), hides), SEEDED);
  });

  it.each([
    'user=ann&password=s3cr3t',
    '/a?X-Amz-Signature=s3cr3t',
    '<login><Password>s3cr3t</Password></login>',
    '<input name="csrf_token" value="s3cr3t">',
    '{"payload":"{\\"token\\":\\"s3cr3t\\"}"}',
    '{"db":"mysql://app:s3cr3t@db/shop"}',
    '--b\r\nContent-Disposition: form-data; name="pwd"\r\n\r\ns3cr3t\r\n--b--',
    '/login?next=%2Fback%3Ftoken%3Ds3cr3t%26page%3D2',
    '/graphql?variables=%7B%22password%22%3A%22s3cr3t%22%7D',
    '/cart;jsessionid=s3cr3t?page=2',
    'Server=db;Password=s3cr3t;Pooling=true',
    '<Password><![CDATA[s3cr3t]]></Password>',
    '<login user="ann" password="s3cr3t"/>',
    '<input value="s3cr3t" type="hidden" name="csrf_token">',
    "<input name='csrf_token' value='s3cr3t'>",
    "<a href='/a?token=s3cr3t'>b</a>",
    '[{"name":"password","value":"s3cr3t"}]',
    '{"db":"mysql:\\/\\/app:s3cr3t@db"}',
    '{"pem":"-----BEGIN RSA PRIVATE KEY-----s3cr3t-----END RSA PRIVATE KEY-----"}',
    '{"encryptionKey":"s3cr3t"}',
  ])('hides the secret in %j', (text) => expect(redactor.text(text)).toBe(text.replace('s3cr3t', '[REDACTED]')));

  it('hides all of any password in a form, a URL in a parameter, or JSON in a parameter', async () => {
    const hides = (typed) => {
      const form = (password) => `password=${encodeURIComponent(password)}&a=1`;
      const inParameter = (text) => `/?b=${encodeURIComponent(text)}`;
      const url = (password) => inParameter(`/?${form(password)}`);
      for (const place of [form, url, (password) => inParameter(JSON.stringify({ password, a: 1 }))]) {
        expect(redactor.text(place(`a${typed}z`))).toBe(place('_').replace('_', '[REDACTED]'));
      }
    };
    await fc.assert(fc.property(fc.stringMatching(/^([a"\\&%=# ]|'b)*$/), hides), SEEDED);
  });

  it('finds a secret on either side of where a large text is cut', () => {
    for (let padding = 2 ** 15 - 40; padding < 2 ** 15 + 5; padding++) {
      const text = `${' '.repeat(padding)}{"token":"${'s'.repeat(5000)}","pin":1}`;
      expect(redactor.text(text).trim()).toBe('{"token":"[REDACTED]","pin":"[REDACTED]"}');
    }
  });

  it('hides a JWT under any name', () => {
    expect(redactor.text('{"a":"eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln"}')).toBe('{"a":"[REDACTED]"}');
    expect(redactor.text('?a=b%20eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln')).toBe('?a=b%20[REDACTED]');
  });

  // In quadratic time these would take hours.
  it('gets through a megabyte of near misses', () => {
    const beginnings = 'eyJaaaa-'.repeat(125_000);
    expect(redactor.text(beginnings) === beginnings).toBe(true);
    expect(redactor.text(`{"token":{${'"\\'.repeat(500_000)}`)).toBe('{"token":"[REDACTED]"');
  });

  it('leaves ordinary fields alone', () => {
    const text = '{"author":"a","passenger":"b","shipping":"c","design":"d","key":"e","q":["a token="," b"]}';
    expect(redactor.text(text)).toBe(text);
  });

  it.each([
    [['GET', 'session:s3cr3t'], '$2\r\nok\r\n'],
    [['GET', '{shop}:session:s3cr3t'], '$2\r\nok\r\n'],
    [['GET', 'user:7:password'], '$6\r\ns3cr3t\r\n'],
    [['HSET', 'user:7', 'token', 's3cr3t'], ':1\r\n'],
    [['HGETALL', 'user:7'], '*2\r\n$5\r\ntoken\r\n$6\r\ns3cr3t\r\n'],
  ])('hides the secret of %j', (command, reply) => {
    expect(JSON.stringify(redactor.redis({ command, reply }))).not.toContain('s3cr3t');
  });
});

it('mocks by exact arguments before similar ones, and uses each call once', () => {
  const call = (key) => ({ port: 1, command: ['GET', key], reply: key });
  const sheet = new CallSheet([call('basket:10001'), call('basket:10002')], 0.8);
  const replies = ['basket:10002', 'other', 'basket:10003', 'basket:10002'].map((key) => sheet.take(call(key))?.reply);
  expect(replies).toEqual(['basket:10002', undefined, 'basket:10001', undefined]);
  expect(sheet).toMatchObject({ exact: 1, similar: 1, misses: [{}, { nearest: { alreadyUsed: true } }] });
});

it("stores no password from a file's URL, or from the end of a Redis transaction", () => {
  const entry = parseEntry(JSON.stringify(harEntry('https://ann:s3cr3t@shop/a')));
  entry.calls = [
    [['MULTI'], '+OK\r\n'],
    [['GET', 'user:7:password'], '+QUEUED\r\n'],
    [['EXEC'], '*1\r\n$6\r\ns3cr3t\r\n'],
    [['EXEC'], '*1\r\n$5\r\nplain\r\n'],
  ].map(([command, reply]) => ({ at: 0, ms: 1, port: 1, tiedBy: 'timing', command, reply }));
  const text = entryText(atOnce(new Redactor().entry(entry)));
  expect([text.includes('s3cr3t'), text.includes('plain'), text.includes('https://shop/a')]).toEqual([
    false,
    true,
    true,
  ]);
});

it('shows no secret of a Redis command that no mock matches', () => {
  const sheet = new CallSheet([{ port: 1, command: ['SET', 'basket:1', 'tea'], reply: '' }], 0.8);
  sheet.take({ port: 1, command: ['SET', 'user:7:password', 's3cr3t'] });
  sheet.take({ port: 1, command: ['GET', 'session:s3cr3t'] });
  expect(sheet.misses.map(({ call }) => call)).toEqual([
    'SET user:7:password on port 1',
    'GET session:[REDACTED] on port 1',
  ]);
  expect(JSON.stringify(sheet.misses)).not.toContain('s3cr3t');
});

it.each([
  ['12345678901234567.1', '12345678901234567.2', false],
  ['1.000000000000000001', '1.000000000000000002', false],
  ['1000000000000000', '1000000000000000.00', true],
  ['0.1', '0.10000000000000001', true],
  ['"[REDACTED]"', 'null', false],
  [JSON.stringify('<p>{"auth":"[REDACTED]"}'), JSON.stringify('<p>{"auth":{"id":1}}'), true],
])('compares %s with %s', (one, other, same) => expect(fits(parseJson(one), parseJson(other))).toBe(same));
