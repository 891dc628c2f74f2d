import { decode, encode } from 'dns-packet';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { findFault } from '../../../shared/faults/catalogue.ts';
import { answerTo, domainMatches } from '../../../shared/faults/network/dns/answer.ts';
import { formatPorts, parsePorts } from '../../../shared/faults/network/matchers.ts';
import { parseBitRate } from '../../../shared/faults/network/network-bandwidth.ts';
import { placeDetour } from '../../../shared/faults/network/shaping/detour.ts';
import { summarise } from '../../../shared/faults/network/shaping/probe.ts';

const seeded = { seed: 4, numRuns: 300 };
const parse = (type, args) => findFault(type).args.safeParse(args);

describe('arguments of network faults', () => {
  it('are read as people type them', () => {
    const typed = {
      latency: '800ms',
      jitter: '100 ms',
      port: ['22，8000 - 8080', 443],
      direction: 'Egress',
      peers: ['10.0.0.0/8, DB.internal', { app: 'stock', zone: 'us-east-1a' }, 'fd00::1'],
      'target-process': 'java',
    };
    expect(parse('network-latency', typed).data).toEqual({
      latency: 800,
      jitter: 100,
      port: [
        [22, 22],
        [8000, 8080],
        [443, 443],
      ],
      direction: 'out',
      peers: ['10.0.0.0/8', 'db.internal', { app: 'stock', zone: 'us-east-1a' }, 'fd00::1'],
      'target-process': 'java',
    });
  });

  it.each([
    [{ port: '9000-8000' }, /backwards/],
    [{ port: 70000 }, /1 to 65535/],
    [{ port: '80,' }, /not a port/],
    [{ peers: [] }, /empty/],
    [{ peers: {} }, /selector is empty/],
    [{ peers: { name: 'stock' } }, /name/],
    [{ peers: '10.0.0.256' }, /not an address/],
    [{ peers: '10.0.0.0/33' }, /not an address/],
    [{ peers: 'db.internal:70000' }, /ports run from/],
    [{ peers: 'db.internal:sql' }, /not an address/],
    [{ peers: { cluster: 'prod', app: 'db' } }, /need a namespace/],
    [{ peers: { namespace: 'shop', app: 'db' } }, /need a cluster/],
    [{ peers: '1.2.3.4 } accept' }, /not an address/],
    [{ peers: 'fe80::1%eth0' }, /not an address/],
    [{ peers: '::1] }' }, /not an address/],
    [{ peers: '::1]#; flush ruleset' }, /not an address/],
    [{ peers: '--help' }, /not an address/],
    [{ interface: 'eth0" accept' }, /expected form/],
    [{ protocol: 'icmp', port: 80 }, /no ports/],
  ])('refuse %j', (args, message) => {
    expect(parse('network-partition', args).error.issues[0].message).toMatch(message);
  });

  it('keep their ports through formatting', async () => {
    const port = fc.integer({ min: 1, max: 65535 });
    const ranges = fc.array(
      fc.tuple(port, port).map((ends) => ends.sort((a, b) => a - b)),
      { minLength: 1 },
    );
    await fc.assert(
      fc.property(ranges, (some) => void expect(parsePorts(formatPorts(some))).toEqual(some)),
      seeded,
    );
  });

  it('tell bits from bytes, or ask', () => {
    const rates = ['10Mbit/s', '10 mbit', '10Mbps', '1.25MB/s', '10000kbit/s'];
    expect(rates.map(parseBitRate)).toEqual(rates.map(() => 1e7));
    expect(parseBitRate('1KiB/s')).toBe(8192);
    expect(() => parseBitRate('10mbps')).toThrow(/bits or bytes/);
    for (const typed of ['1000', '10MB', 'fast']) expect(() => parseBitRate(typed)).toThrow(/not a rate/);
  });
});

describe('DNS answers', () => {
  const ask = (name, type, rule) => {
    const answer = answerTo(encode({ id: 7, questions: [{ name, type }] }), { domains: ['*.shop.internal'], ...rule });
    return typeof answer === 'string' ? answer : decode(answer);
  };

  it('fail, mislead or pass on', () => {
    expect(ask('DB.shop.internal', 'SRV', { error: 'nxdomain' })).toMatchObject({ id: 7, rcode: 'NXDOMAIN' });
    expect(ask('db.shop.internal', 'A', { error: 'timeout' })).toBe('silence');
    expect(ask('shop.internal', 'A', { error: 'servfail' })).toBe('pass');
    const wrong = { addresses: ['192.0.2.1'] };
    expect(ask('db.shop.internal', 'A', wrong).answers).toMatchObject([{ data: '192.0.2.1', ttl: 0 }]);
    expect(ask('db.shop.internal', 'AAAA', wrong)).toMatchObject({ rcode: 'NOERROR', answers: [] });
    expect(answerTo(Buffer.from('junk'), { domains: ['*'], error: 'servfail' })).toBe('pass');
  });

  it('match domains as a regular expression would', async () => {
    const word = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
    const agrees = (pattern, name) =>
      domainMatches(pattern, name) === new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name);
    await fc.assert(fc.property(word('a', 'b', '*'), word('a', 'b'), agrees), { ...seeded, numRuns: 3000 });
  });
});

it('a probe tells lost, doubled and early datagrams apart', () => {
  const arrivals = [2, 0, 0, 1, 4].map((serial) => ({ serial, delayMs: 10 * serial }));
  expect(summarise(5, arrivals)).toMatchObject({ arrived: 4, duplicates: 1, early: 1, delayMs: 17.5, longestMs: 40 });
});

it.each([
  ['qdisc ingress ffff: dev eth0 parent ffff:fff1', '', /an ingress qdisc/],
  ['qdisc clsact ffff: dev eth0 parent ffff:fff1', 'filter protocol all pref 1 bpf chain 0', /must run first/],
  ['qdisc htb 1: dev eth0 root', 'filter parent 1: protocol ip pref 49152 fw chain 0', /packet marks/],
])('a queue is refused beside %s', async (qdisc, stdout, reason) => {
  const host = { run: async () => ({ stdout }) };
  await expect(placeDetour(host, { device: 'eth0', side: 'egress', filters: [] }, [qdisc])).rejects.toThrow(reason);
});
