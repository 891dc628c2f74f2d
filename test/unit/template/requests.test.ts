import { describe, expect, it } from 'vitest';
import { parse, read, refusal, whole } from './support.ts';

const PEM = `-----BEGIN CERTIFICATE-----\\n${'A'.repeat(1500)}\\n-----END CERTIFICATE-----`;
const traffic = (request, more = '') => `traffic: { requests: [${request}]${more} }`;
const guards = (...list) => `observability: { guards: [${list.map((keys) => `{ http: "https://a/", ${keys} }`)}] }`;
const pause = (duration) => `faults: [{ type: process-pause, args: { port: 80, duration: ${duration} } }]`;

describe('generated traffic', () => {
  it('needs only a URL to have an assertion and a short warm-up', () => {
    expect(read(traffic('"http://a/"'))).toMatchObject({
      traffic: { requests: [{ url: 'http://a/' }], rate: 20, timeoutMs: 2000, allowWrites: false },
      assertions: [{ metric: 'traffic-error-rate', operator: '<', threshold: 0.01, forMs: 2000 }],
      metrics: [{ name: 'traffic-error-rate' }],
      baselineMs: 2000,
    });
    expect(read(`${traffic('"http://a/"')}\n${pause('1s')}`).assertions).toMatchObject([{ forMs: 1000 }]);
  });

  it.each([
    ['{ metric: traffic-match-rate, operator: ">", threshold: 0.5 }', 1, 2000],
    ['{ metric: traffic-p99, baseline: +50% }', 2, 20_000],
    ['{ metric: orders-p99, baseline: +50% }', 2, 180_000],
  ])('with %s has %i assertions and a warm-up of %i ms', (assertion, assertionCount, baselineMs) => {
    const template = read(`${traffic('"http://a/"')}\nobservability: { assertion: [${assertion}] }`);
    expect([template.assertions.length, template.baselineMs]).toEqual([assertionCount, baselineMs]);
  });

  it.each([
    [traffic(''), 'the list is empty'],
    [traffic('"http://a/"', ', to: "http://a"'), 'only traffic with "recording"'],
    [traffic('"http://a/"', ', recording: x'), 'cannot be combined'],
    ['traffic: { recording: x }', 'such as to:'],
    [traffic('"http://${target.address}/"'), 'only in guards and metrics'],
    [traffic('{ url: "http://a/", body: x }'), 'a GET request has no body'],
    [traffic('{ url: "http://a/", ca: /ca.pem }'), 'uses no certificate'],
    [`mode: observe\n${traffic('{ url: "http://a/", method: POST }')}`, 'observe mode sends no write'],
    [traffic(Array(15).fill(`{ url: "https://a/", ca: "${PEM}" }`)), 'more than 20 KB'],
  ])('rejects invalid input %#', (text, expected) => {
    expect(refusal(text)).toContain(expected);
  });
});

describe('guards', () => {
  it('A20: take a method, headers, a body, secrets and a CA', () => {
    const keys = 'method: post, headers: { X-A: 1 }, body: "{}", secrets: { Cookie: /squall/replay/c }, ca: /ca.pem';
    expect(read(guards(keys)).guards).toMatchObject([
      { method: 'POST', headers: { 'x-a': '1' }, body: '{}', secrets: { cookie: '/squall/replay/c' }, ca: '/ca.pem' },
    ]);
  });

  it.each([
    ['secrets: { cookie: /squall/orders-db }', '/squall/replay/'],
    ['ca: /squall/orders-db', 'not a CA certificate'],
    ['ca: ca.pem', 'absolute path'],
    ['headers: { "a b": c }', 'not a header name'],
    ['headers: { a: "b\\nc: d" }', 'control character'],
    ['headers: { content-length: 1 }', 'Squall sets the header'],
    ['headers: { A: b }, secrets: { a: /squall/replay/a }', 'set twice'],
  ])('A20: reject %s', (keys, expected) => {
    expect(refusal(guards(keys))).toContain(expected);
  });

  it.each(['every: 30s', 'every: 5s, failures: 3'])('A5: the only guard, with %s, cannot trip in 8 s', (keys) => {
    expect(refusal(`${pause('8s')}\n${guards(keys)}`)).toContain('can never trip within a step of 8s');
  });

  it.each([
    [9000, 1],
    [9001, 0],
  ])("warns of a guard on the target's port %d when port 9000 is paused", (port, warningCount) => {
    const fault = 'faults: [{ type: process-pause, args: { port: 9000, duration: 8s } }]';
    const { warnings } = parse(whole(`${fault}\nobservability: { guards: [{ http: "http://localhost:${port}/" }] }`));
    expect(warnings.filter(({ message }) => message.includes('takes down'))).toHaveLength(warningCount);
  });

  it.each([
    [`${pause('8s')}\n${guards('timeout: 10s')}`, ['cannot detect a hang']],
    [`${pause('8s')}\n${guards('every: 30s', 'every: 1s')}`, ['can never trip']],
    [`${pause('8s')}\n${guards('every: 30s')}\n${traffic('"http://a/"')}`, ['can never trip']],
    [`${pause('8s')}\n${guards('timeout: 10s, max-latency: 1s')}`, []],
    [`faults: [{ type: noop, args: { duration: 8s } }]\n${guards('every: 30s')}`, []],
  ])('A5: timing warnings, case %#', (text, expected) => {
    const { problems, warnings } = parse(whole(text));
    expect(problems).toEqual([]);
    expect(warnings.map(({ message }) => message)).toEqual(expected.map((part) => expect.stringContaining(part)));
  });
});
