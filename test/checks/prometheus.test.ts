import { execFileSync, spawn } from 'node:child_process';
import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { awsMetrics } from '../../shared/aws/metrics.ts';
import { judgeChecks } from '../../shared/checks/judge.ts';
import { armCheck } from '../../shared/checks/limits.ts';
import { sparePort } from '../support/ports.ts';
import { systemTools } from '../support/system-tools.ts';
import { below, hosts, MIN, metric, template } from '../unit/checks/world.ts';

const START = Math.floor(Date.now() / MIN) * MIN - 300 * MIN;
const credentials = { accessKeyId: 'key', secretAccessKey: 'secret' };
const port = awsMetrics({ region: 'us-east-1', endpoint: 'http://127.0.0.1:9', credentials });
const promql = (query, url, { region, ...more } = {}) =>
  metric('m', { source: { kind: 'promql', query, url, region }, ...more });
const read = async (one, minutes = 3) => (await port.read([one], START, START + minutes * MIN))[0];

async function listening(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

describe.runIf(systemTools({ prometheus: 'prometheus', promtool: 'prometheus' }))('a real Prometheus', () => {
  const folder = mkdtempSync(join(tmpdir(), 'squall-prometheus-'));
  let prometheus = null;
  let url = '';

  beforeAll(async () => {
    const series = (host, value) =>
      Array.from(
        { length: 201 },
        (_, minute) => `latency{host="${host}"} ${value(minute)} ${START / 1000 + 60 * minute}`,
      );
    const lines = [...series('a', (minute) => minute), ...series('b', () => 1), '# EOF', ''];
    writeFileSync(join(folder, 'samples'), lines.join('\n'));
    writeFileSync(join(folder, 'prometheus.yml'), '');
    execFileSync('promtool', ['tsdb', 'create-blocks-from', 'openmetrics', 'samples', 'data'], { cwd: folder });
    url = `http://127.0.0.1:${await sparePort()}`;
    const flags = [
      '--config.file=prometheus.yml',
      '--storage.tsdb.path=data',
      `--web.listen-address=${new URL(url).host}`,
    ];
    prometheus = spawn('prometheus', flags, { cwd: folder, stdio: 'ignore' });
    const ready = () =>
      fetch(`${url}/-/ready`).then(
        ({ ok }) => ok,
        () => false,
      );
    while (!(await ready())) {
      if (prometheus.exitCode !== null) throw new Error('Prometheus did not start');
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  });

  afterAll(async () => {
    if (prometheus?.kill('SIGKILL')) await once(prometheus, 'exit');
    rmSync(folder, { recursive: true });
  });

  test("a period's point is the value at its end", async () => {
    const points = [0, 1, 2].map((minute) => [START + minute * MIN, minute + 1]);
    expect(await read(promql('latency{host="a"}', url))).toEqual({ points });
    expect(await read(promql('latency{host="a"}', `${url}/api/v1/query`))).toEqual({ points });
  });

  test('a range longer than Prometheus allows is read in parts', async () => {
    const { points } = await read(promql('latency{host="b"}', url, { periodMs: 1000 }), 200);
    expect(new Set(points.map(([at]) => at)).size).toBe(12_000);
    expect(points).toHaveLength(12_000);
  });

  test('no point is made up for the future, or for a mistyped name', async () => {
    const [{ points }] = await port.read([promql('vector(1)', url)], Date.now() - 5 * MIN, Date.now() + 5 * MIN);
    expect(points.at(-1)[0] + MIN).toBeLessThanOrEqual(Date.now());
    expect(await read(promql('latancy', url))).toEqual({ points: [] });
  });

  test.each([
    ['latency', '2 series'],
    ['vector(0) / 0', 'NaN'],
    ['vector(1) / 0', 'infinity'],
    ['sum(', 'parse error'],
  ])('%s is unknown', async (query, words) => {
    expect(await read(promql(query, url))).toEqual({ unknown: expect.stringContaining(words) });
  });

  test('a single NaN is a gap, and never becomes a zero', async () => {
    const query = '(latency{host="a"} - 2) / (latency{host="a"} - 2)';
    expect((await read(promql(query, url))).points.map(([at]) => at)).toEqual([START, START + 2 * MIN]);
    expect(await read(promql(query, url, { missing: 'zero' }))).toHaveProperty('unknown');
  });

  test('backtest reads its past, with no deployment', () => {
    const assertion = [{ metric: { promql: 'latency{host="a"}', url }, operator: '<', threshold: 150 }];
    const faults = [{ type: 'noop', args: { duration: '1h' } }];
    const file = { id: 'past', target: { app: 'orders', instance: 1 }, faults, observability: { assertion } };
    writeFileSync(join(folder, 'past.json'), JSON.stringify(file));
    const args = [join(import.meta.dirname, '../../cli/main.ts'), 'backtest', 'past.json', '--json'];
    const { windows } = JSON.parse(execFileSync(process.execPath, args, { cwd: folder }));
    expect(windows.map(({ state }) => state)).toEqual(['held', 'held', 'breached']);
  });

  test('a check of each host is judged on its answers', async () => {
    const check = below(8, 3 * MIN);
    const spec = template({ assertions: [check], metrics: [promql('latency{host="${target.id}"}', url)] });
    const armed = { assertions: [armCheck(check, 'assertions')], postVerify: [] };
    const judge = async (...ids) => {
      const [s, fault] = [
        { metrics: port, clock: { now: Date.now } },
        { from: START, to: START + 10 * MIN },
      ];
      return (await judgeChecks(s, spec, armed, { targets: hosts(...ids), controls: [] }, fault)).results[0];
    };
    expect((await judge('a', 'b')).reason).toBe('m on a was 9 for 3m; healthy is below 8');
    expect((await judge('b')).state).toBe('held');
    expect((await judge('b', 'gone')).state).toBe('unknown');
  });
});

test('requests for Amazon Managed Prometheus are signed, and warnings make an answer unknown', async () => {
  const requests = [];
  const { server, url } = await listening(async (request, response) => {
    requests.push({ headers: request.headers, path: request.url, body: await text(request) });
    response.end(JSON.stringify({ status: 'success', warnings: ['a store is down'], data: { result: [] } }));
  });
  const reading = await read(promql('up{job="a&b"}', `${url}/workspaces/ws-1/`, { region: 'eu-west-1' }));
  await read(promql('up', url));
  await once(server.close(), 'close');
  expect(reading).toEqual({ unknown: 'Prometheus warns: a store is down' });
  expect(requests[1].headers.authorization).toBeUndefined();

  const [{ headers, path, body }] = requests;
  expect([path, new URLSearchParams(body).get('query')]).toEqual([
    '/workspaces/ws-1/api/v1/query_range',
    'up{job="a&b"}',
  ]);
  const [, scope, names, signature] = /Credential=key\/(.+), SignedHeaders=(.+), Signature=(.+)/.exec(
    headers.authorization,
  );
  const hash = (data) => createHash('sha256').update(data).digest('hex');
  const signedHeaders = names.split(';').map((name) => `${name}:${headers[name]}\n`);
  const canonical = ['POST', path, '', signedHeaders.join(''), names, hash(body)].join('\n');
  const parts = [...scope.split('/'), ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash(canonical)].join('\n')];
  const expected = parts.reduce((key, part) => createHmac('sha256', key).update(part).digest(), 'AWS4secret');
  expect([scope.slice(9), signature]).toEqual(['eu-west-1/aps/aws4_request', expected.toString('hex')]);

  expect(await read(promql('up', url))).toEqual({ unknown: expect.stringContaining('fetch failed') });
});
