import { once } from 'node:events';
import { createServer } from 'node:http';
import * as fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { readTrafficImpact } from '../../../shared/traffic/experiment/impact.ts';
import { LatencyBaseline } from '../../../shared/traffic/experiment/latency-baseline.ts';
import { replayKey, sheetName } from '../../../shared/traffic/experiment/protocol.ts';
import { Seconds } from '../../../shared/traffic/experiment/seconds.ts';
import { generateTraffic } from '../../../shared/traffic/generate/generator.ts';
import { memoryServices } from '../../support/memory/services.ts';

async function startServer(handler, address = '127.0.0.1', port = 0) {
  const server = createServer(handler).listen(port, address);
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

/** Generates traffic until `count` requests have ended. Every name resolves to `addresses`. */
async function collectResults(count, traffic, addresses = ['127.0.0.1']) {
  const [results, controller] = [[], new AbortController()];
  await generateTraffic(
    { rate: 200, timeoutMs: 10_000, allowWrites: true, ...traffic },
    {
      lookup: (_name, _options, done) =>
        setImmediate(
          done,
          null,
          addresses.map((address) => ({ address, family: 4 })),
        ),
      signal: controller.signal,
      onStart() {},
      onResult: (result) => results.push(result) === count && controller.abort(),
    },
  );
  return results.slice(0, count);
}

it('sends every request to every address, reuses connections, and skips an address that refuses', async () => {
  const [seen, sockets] = [new Set(), new Set()];
  const handler = ({ socket, url }, response) => {
    seen.add(socket.localAddress + url);
    sockets.add(socket);
    response.end();
  };
  const port = await startServer(handler);
  await startServer(handler, '127.0.0.2', port);
  const requests = ['a', 'b', 'c'].map((path) => ({ url: `http://service.test:${port}/${path}` }));
  const results = await collectResults(120, { requests, rate: 100 }, ['127.0.0.1', '127.0.0.2', '127.0.0.3']);
  expect(results.filter(({ error }) => error)).toEqual([]);
  expect(seen.size).toBe(6);
  expect(sockets.size).toSatisfy((count) => count > 9 && count < 100);
});

it('does not count a closed keep-alive connection as a failure, and never repeats a write', async () => {
  const [usedSockets, resetMethods] = [new WeakSet(), new Set()];
  const port = await startServer(({ socket, method }, response) => {
    if (usedSockets.has(socket)) return resetMethods.add(method) && socket.resetAndDestroy();
    usedSockets.add(socket);
    response.end();
  });
  const url = `http://127.0.0.1:${port}/`;
  const results = await collectResults(80, { requests: [{ url }, { url, method: 'POST', body: '{}' }] });
  expect(results.filter(({ error }) => error)).toEqual([]);
  expect([...resetMethods]).toEqual(['GET']);
});

it('keeps sending while no response arrives', async () => {
  const pending = [];
  const port = await startServer((_, response) => {
    if (pending.push(response) === 30) for (const held of pending) held.end();
  });
  const results = await collectResults(30, { requests: [{ url: `http://127.0.0.1:${port}/` }] });
  expect(results.filter(({ error }) => error)).toEqual([]);
});

it('fails a request on a timeout or an unexpected status, and skips writes when they are not allowed', async () => {
  const port = await startServer(({ url }, response) => url !== '/hang' && response.writeHead(+url.slice(1)).end());
  const requests = [
    ['302'],
    ['404'],
    ['404', { statuses: [404] }],
    ['200', { statuses: [201] }],
    ['hang'],
    ['200', { method: 'PUT' }],
  ].map(([path, keys]) => ({ url: `http://127.0.0.1:${port}/${path}`, ...keys }));
  const results = await collectResults(70, { requests, rate: 50, timeoutMs: 1000, allowWrites: false });
  expect(Object.fromEntries(results.map(({ index, error }) => [index, error ?? 'ok']))).toEqual({
    0: 'ok',
    1: 'status 404',
    2: 'ok',
    3: 'status 200',
    4: 'no whole answer within 1s',
  });
});

it('judges slowness against the median of the same route', () => {
  const baseline = new LatencyBaseline(1000);
  for (const [route, latencyMs] of [
    ['fast', 10],
    ['fast', 10],
    ['report', 400],
  ])
    baseline.classify(route, 0, latencyMs);
  expect(['fast', 'report', 'unseen'].map((route) => baseline.classify(route, 1000, 500))).toEqual([
    'slow',
    'normal',
    'slow',
  ]);
});

it('counts only requests from inside a total outage, and all but 100 ms at each end', async () => {
  const property = fc.asyncProperty(fc.nat(3000), fc.integer({ min: 500, max: 5000 }), async (offsetMs, durationMs) => {
    const [services, seconds, sheets] = [memoryServices(), new Seconds(), new Map()];
    const run = { id: 'run-1', startedAt: services.clock.now(), spec: { traffic: {} } };
    const span = { from: run.startedAt + offsetMs, to: run.startedAt + offsetMs + durationMs };
    for (let startedAt = run.startedAt; startedAt < run.startedAt + 9000; startedAt += 50) {
      const failed = span.from <= startedAt && startedAt < span.to;
      seconds.begin(startedAt);
      seconds.end({ startedAt, failed, matched: !failed, slow: false, latencyMs: failed ? 2000 : 3000 });
    }
    services.clock.advance(20_000);
    for (const second of seconds.takeClosed(services.clock.now()))
      sheets.getOrInsert(sheetName(second.at), []).push(second);
    for (const [name, rows] of sheets) await services.leases.put(replayKey(run.id, name), JSON.stringify(rows));
    const impact = await readTrafficImpact(services, run, span);
    expect(impact).toMatchObject({ failed: impact.total, slow: 0, maxLatencyMs: 2000, durationMs });
    expect(impact.total).toBeGreaterThanOrEqual((durationMs - 200) / 50);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
