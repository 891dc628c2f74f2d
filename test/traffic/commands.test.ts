import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';
import { sparePort } from '../support/ports.ts';
import { runCli } from '../support/sandbox.ts';
import { systemTools } from '../support/system-tools.ts';

const SERVICE = packagePath('test/traffic/service.ts');

describe.runIf(systemTools({ 'redis-server': 'redis-server', ip: 'iproute2' }))('record, then replay', () => {
  const folder = mkdtempSync(join(tmpdir(), 'squall-traffic-'));
  const file = join(folder, 'shop.har');
  const children = [];
  const reached = { prices: 0, database: 0 };
  const prices = createServer(({ url }, response) => {
    reached.prices++;
    setTimeout(() => response.end(JSON.stringify({ cents: 100 * Number(/\d+/.exec(url)) })), 20);
  });
  const database = createServer().on('connection', () => reached.database++);
  const ports = {};
  let [redis, log] = [];

  async function start(argv, ready, env = {}) {
    const child = spawn(argv[0], argv.slice(1).map(String), { cwd: folder, env: { ...process.env, ...env } });
    children.push(child);
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
    await vi.waitFor(() => expect(output).toContain(ready), 60_000);
    return async () => child.kill('SIGINT') && (await once(child, 'exit'))[0];
  }
  const serviceCommand = () => [
    process.execPath,
    SERVICE,
    ports.service,
    ports.toRedis,
    ports.toPrices,
    database.address().port,
  ];
  const replayOf = async (path, ...flags) => {
    const to = `http://127.0.0.1:${ports.service}`;
    const { code, stdout, stderr } = await runCli(
      ['replay', path, '--json', '--to', to, ...flags.map(String)],
      '',
      folder,
    );
    return { code, stderr, ...JSON.parse(stdout) };
  };
  function only(keep, copies = 1) {
    const path = join(folder, `${randomBytes(4).toString('hex')}.har`);
    const entries = Array(copies).fill(log.entries.filter(({ request }) => request.url.includes(keep)));
    writeFileSync(path, JSON.stringify({ log: { ...log, entries: entries.flat() } }));
    return path;
  }
  const isolated = (path, env, ...flags) =>
    replayOf(path, '--rate', '1000/s', '--mock', '--isolate', ...flags, '--', 'env', ...env, ...serviceCommand());

  beforeAll(async () => {
    for (const server of [prices, database]) await once(server.listen(0, '127.0.0.1'), 'listening');
    for (const name of ['redis', 'toRedis', 'toPrices', 'service', 'front']) ports[name] = await sparePort();
    await start(['redis-server', '--port', ports.redis, '--bind', '127.0.0.1', '--save', ''], 'Ready to accept');
    redis = new Redis(ports.redis, '127.0.0.1');
    await redis.set('name:1', 'Tea 茶');
    const stopRecording = await start(
      [
        ...[process.execPath, packagePath('bin/squall'), 'record', '--out', file],
        ...['--listen', ports.front, '--to', `http://127.0.0.1:${ports.service}`],
        ...['--dependency', `${ports.toRedis}=redis://127.0.0.1:${ports.redis}`],
        ...['--dependency', `${ports.toPrices}=http://127.0.0.1:${prices.address().port}`],
      ],
      'Ctrl-C',
    );
    const stopService = await start(serviceCommand(), 'ready');
    const ask = async (path, options = {}) => (await fetch(`http://127.0.0.1:${ports.front}${path}`, options)).json();
    const traced = () => ({ headers: { traceparent: `00-${randomBytes(16).toString('hex')}-00f067aa0ba902b7-01` } });
    expect(await ask('/item/1')).toEqual({ views: [1, 2], name: 'Tea 茶', cents: 100 });
    await Promise.all([2, 3, 4, 5].map((item) => ask(`/price/${item}`, traced())));
    await ask('/order/1', { method: 'POST' });
    await stopService();
    expect(await stopRecording()).toBe(0);
    ({ log } = JSON.parse(readFileSync(file, 'utf8')));
  });

  afterAll(() => {
    redis?.disconnect();
    for (const child of children) child.kill();
    for (const server of [prices, database]) server.close();
    rmSync(folder, { recursive: true });
  });

  test('calls are tied to their request by its trace, or by timing', () => {
    expect(log._squall.counts).toMatchObject({ recorded: 6, calls: 9, untiedCalls: 0 });
    expect(log.entries[0]._calls).toMatchObject([
      { _tiedBy: 'timing', _redis: { command: ['INCR', 'views:1'], reply: ':1\r\n' } },
      { _redis: { reply: ':2\r\n' } },
      { _redis: { reply: '$7\r\nTea 茶\r\n' } },
      { request: { method: 'GET' } },
    ]);
    for (const { request, _calls } of log.entries.slice(1, 5)) {
      const url = expect.stringContaining(`/prices/${request.url.at(-1)}?`);
      expect(_calls).toMatchObject([{ _tiedBy: 'header', request: { url } }]);
    }
  });

  test('against the real Redis the counter has moved on, and the exit code is 1', async () => {
    onTestFinished(
      await start([process.execPath, SERVICE, ports.service, ports.redis, prices.address().port], 'ready'),
    );
    expect(await replayOf(file, '--speed', '100x')).toMatchObject({
      ...{ code: 1, sent: 5, matched: 4, differed: 1 },
      differing: [{ entry: 1, differences: [{ path: 'body.views[0]', expected: '1', actual: '3' }, {}] }],
    });
    expect(await replayOf(file, '--rate', '100/s', '--ignore', 'body.views')).toMatchObject({ code: 0, matched: 5 });
  });

  test('with mocks, 50 copies at once all match, and no write or call reaches anything real', async () => {
    const before = { ...reached, views: await redis.get('views:1') };
    const summary = await isolated(only('/', 50), []);
    expect(summary).toMatchObject({ code: 0, sent: 300, matched: 300, calls: { exact: 450, unmatched: 0 } });
    expect({ ...reached, views: await redis.get('views:1') }).toEqual(before);
  });

  test('a call that differs is answered by a similar one, or shown beside the nearest', async () => {
    expect(await isolated(only('/price/2'), ['CURRENCY=euros'])).toMatchObject({ code: 0, calls: { similar: 1 } });
    const { code, differing } = await isolated(only('/price/2'), ['CURRENCY=yen']);
    const differences = [{ path: 'query.currency', expected: '"euro"', actual: '"yen"' }];
    expect([code, differing]).toMatchObject([1, [{ unmatchedCalls: [{ nearest: { differences } }] }]]);
  });

  test('a service that was started apart finds a mock on another port', async () => {
    const [mockPort, before] = [await sparePort(), reached.prices];
    onTestFinished(await start([process.execPath, SERVICE, ports.service, ports.redis, mockPort], 'ready'));
    const flags = ['--mock', '--mock-port', `${ports.toPrices}=${mockPort}`];
    expect(await replayOf(only('/price'), ...flags)).toMatchObject({ code: 0, matched: 4, calls: { exact: 4 } });
    expect(reached.prices).toBe(before);
  });

  test('mocks alone allow no write', async () => {
    expect(await replayOf(only('/order'), '--mock')).toMatchObject({ code: 3, sent: 0, skips: [{ count: 1 }] });
  });

  test('a damaged file is refused by its entry', async () => {
    const path = join(folder, 'cut.har');
    writeFileSync(path, readFileSync(file, 'utf8').split('\n').slice(0, 4).join('\n').slice(0, -50));
    const summary = await replayOf(path);
    expect([summary.code, JSON.stringify(summary)]).toEqual([2, expect.stringContaining('entry 3 is damaged')]);
  });
});
