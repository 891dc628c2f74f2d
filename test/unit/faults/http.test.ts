import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { findFault } from '../../../shared/faults/catalogue.ts';
import { Flow, parseSegment } from '../../../shared/faults/http/intercept/flow.ts';
import { conflictingRule, findForwardingRule } from '../../../shared/faults/http/intercept/host-firewall.ts';
import { follow, matcher, wildcard } from '../../../shared/faults/http/rule.ts';

const request = (target = '/', method = 'GET', headers = []) => ({ method, target, version: '1.1', headers });
const parse = (type, args) => findFault(type).args.safeParse({ port: 80, ...args });

describe('which requests an HTTP fault takes', () => {
  it('reads * as a regular expression would read .*', async () => {
    const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
    const property = fc.property(textOf('a', 'b', '*'), textOf('a', 'b'), (pattern, text) => {
      expect(wildcard(pattern)(text)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text));
    });
    await fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it.each([
    [{ paths: ['/a'] }, request('/a?b=1'), true],
    [{ paths: ['/a'] }, request('/ab'), false],
    [{ paths: ['/a'] }, request('http://shop/a'), true],
    [{ paths: ['/x', '/a?b=*'] }, request('/a?b=1'), true],
    [{ paths: ['/a?b=*'] }, request('/a?c=1'), false],
    [{ paths: ['/订单/*'] }, request('/%E8%AE%A2%E5%8D%95/1'), true],
    [{ methods: ['POST'] }, request(), false],
    [{ headers: [['X-User', 'é*']] }, request('/', 'GET', ['x-user', 'a', 'X-USER', '\xc3\xa9b']), true],
    [{ headers: [['x-user', '*']] }, request(), false],
  ])('%j on %j gives %s', (rule, given, expected) => {
    expect(matcher(rule)(given)).toBe(expected);
  });

  it('takes its share of the matches, up to its count', () => {
    let turn = 0;
    const rule = { paths: ['/a'], percent: 25, count: 30, action: { kind: 'abort', at: 'request' } };
    const { decide, tally } = follow(rule, () => (turn++ % 4) / 4);
    const taken = (path) => Array.from({ length: 100 }, () => decide(request(path))).filter(Boolean).length;
    expect([taken('/b'), taken('/a'), taken('/a')]).toEqual([0, 25, 5]);
    expect(tally).toMatchObject({ matched: 200, changed: 30 });
  });

  it('counts a changed response only when it comes', () => {
    const { decide, tally } = follow({ percent: 100, action: { kind: 'rewrite', response: { status: 500 } } });
    const { tap } = decide(request());
    expect(tally.changed).toBe(0);
    tap.response({ status: 200 });
    expect(tally.changed).toBe(1);
  });
});

describe('arguments of HTTP faults', () => {
  it.each([['x-a: b:c'], [['x-a:b:c']], [{ 'x-a': 'b:c' }], [[{ 'x-a': 'b:c' }]]])('reads the header %j', (header) => {
    expect(parse('http-error', { header }).data).toMatchObject({ header: [['x-a', 'b:c']], status: 503, percent: 100 });
  });

  it.each([
    ['http-error', { status: 200 }, 'the least allowed is 400'],
    ['http-error', { path: 'orders' }, 'not in the expected form'],
    ['http-error', { path: [] }, 'the list is empty'],
    ['http-error', { 'response-header': 'a: b\r\nc: d' }, 'control character'],
    ['http-error', { 'response-header': 'Content-Length: 1' }, 'frames the message'],
    ['http-delay', { delay: '1s', jitter: '2s' }, 'more than the delay'],
    ['http-rewrite', {}, 'nothing is rewritten'],
    ['http-rewrite', { status: 204, body: 'a' }, 'has no body'],
  ])('%s refuses %j', (type, args, message) => {
    expect(parse(type, args).error.issues[0].message).toContain(message);
  });
});

describe('the redirect', () => {
  it.each([
    ['type filter hook input priority filter; policy drop;', true, false],
    [':OUTPUT DROP [0:0]', false, true],
    ['ip saddr 10.0.0.0/8 tcp dport { 22, 8000-8100 } accept', true, false],
    ['-A INPUT -p tcp -m multiport --dports 22,8080 -j REJECT', true, false],
    ['-A OUTPUT -p tcp --dport 8080 -j DROP', false, true],
    ['tcp dport 80 drop', false, false],
    ['-A DOCKER ! -i docker0 -o docker0 -p tcp --dport 8080 -j ACCEPT', false, false],
    ['tcp dport 8080 dnat to 172.17.0.2:80', false, false],
  ])('beside the rule %s', (rule, inbound, outbound) => {
    const conflicts = (direction) => conflictingRule(`table\n\t${rule}\n`, { direction, port: 8080 }) === rule;
    expect([conflicts('inbound'), conflicts('outbound')]).toEqual([inbound, outbound]);
  });

  it('A18: finds the rule that forwards an inbound port to a container', () => {
    const rule = '-A DOCKER ! -i docker0 -p tcp -m tcp --dport 8080 -j DNAT --to-destination 172.17.0.2:80';
    expect(findForwardingRule(rule, { direction: 'inbound', port: 8080 })).toBe(rule);
    expect(findForwardingRule(rule, { direction: 'inbound', port: 80 })).toBeUndefined();
    expect(findForwardingRule(rule, { direction: 'outbound', port: 8080 })).toBeUndefined();
  });
});

describe('exposure', () => {
  const action = { kind: 'abort', at: 'request' };
  const createProbe = (path) => request(path, 'GET', ['User-Agent', 'squall-guard']);

  it('A10: probes and health checks are excluded, and do not use up count', () => {
    const { decide, tally } = follow({ paths: ['/*'], percent: 100, count: 1, action });
    for (const head of [createProbe('/a'), request('/healthz'), request('/a'), request('/a')]) decide(head);
    expect(tally).toMatchObject({ changed: 3, excluded: 2, eligible: 2 });
  });

  it('A3: probePath is around until a probe matches', () => {
    const { decide, tally } = follow({ paths: ['/a'], percent: 100, action });
    const probePaths = [request('/a'), createProbe('/b'), createProbe('/a'), createProbe('/b')].map((head) => {
      decide(head);
      return tally.probePath;
    });
    expect(probePaths).toEqual([undefined, 'around', 'through', 'through']);
  });
});

describe('an open connection', () => {
  const GET = 'GET / HTTP/1.1\r\n\r\n';
  const OK = 'HTTP/1.1 200 OK\r\n';

  it.each([
    [GET, [], 'http', false],
    [GET, [`${OK}Content-Length: 2\r\n\r\no`], 'http', false],
    [GET, [`${OK}Content-Length: 2\r\n\r\no`, 'k'], 'http', true],
    [GET, [`${OK}Transfer-Encoding: chunked\r\n\r\n`, '2\r\nok\r\n'], 'http', false],
    [GET, [`${OK}Transfer-Encoding: chunked\r\n\r\n`, '2\r\nok\r\n0\r\n\r\n'], 'http', true],
    [GET, ['HTTP/1.1 101 Switching Protocols\r\n\r\n'], 'other', false],
    ['\x17\x03\x03', ['\x17\x03\x03'], 'other', false],
    ['*1\r\n$4\r\nPING\r\n', ['+PONG\r\n'], 'redis', true],
  ])('A6: after %j and %j is %s, idle: %s', (requestText, responseTexts, protocol, isIdle) => {
    const flow = new Flow();
    flow.addClientSegment({ payload: Buffer.from(requestText), sequenceNumber: 0 });
    let sequenceNumber = 2 ** 32 - 5;
    for (const text of responseTexts) {
      flow.addServerSegment({ payload: Buffer.from(text), sequenceNumber });
      sequenceNumber = (sequenceNumber + text.length) >>> 0;
    }
    expect(flow).toMatchObject({ protocol, isIdle });
  });

  it('parses any packet without throwing', () => {
    const property = fc.property(fc.uint8Array({ minLength: 30, maxLength: 90 }), fc.nat(15), (bytes, headerWords) => {
      parseSegment(Object.assign(Buffer.from(bytes), { 0: 0x40 + headerWords, 9: 6 }));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});
