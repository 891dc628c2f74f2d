import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { median } from 'simple-statistics';
import { retry } from '../../sandbox/hosts/retry.ts';
import { packagePath } from '../../shared/package-path.ts';
import { NO_BODY } from '../../shared/traffic/bodies.ts';
import { noCounts } from '../../shared/traffic/har/notes.ts';
import { entryText } from '../../shared/traffic/har/write.ts';
import { HarFile } from '../../shared/traffic/har/write-file.ts';
import { systemTools } from '../../test/support/system-tools.ts';
import { type Row, row } from '../row.ts';
import { withCleanUp } from '../support/clean-up.ts';
import { startOrigin, unusedPort } from '../support/origin.ts';
import { askWireMock, startWireMock } from '../support/wiremock.ts';
import { wrk } from '../support/wrk.ts';

const SQUALL = packagePath('bin/squall');
const CONNECTIONS = 32;
const ROUNDS = 3;
/** The JVM needs this long to compile its hot paths. */
const WARM_UP_SECONDS = 20;
const LARGE_BYTES = 2 ** 30;
const LISTING = Buffer.from(
  JSON.stringify(Array.from({ length: 150 }, (_, item) => ({ item, cents: 499 + item, name: `Item ${item}` }))),
);

async function recordingRows(folder: string, to: string, children: ChildProcess[]): Promise<Row[]> {
  const [port, peerPort] = [await unusedPort(), await unusedPort()];
  const args = ['record', '--listen', String(port), '--to', to, '--out', join(folder, 'load.har'), '--json'];
  const recorder = spawn(process.execPath, [SQUALL, ...args], { stdio: ['ignore', 'pipe', 'ignore'] });
  children.push(recorder, startWireMock(peerPort, folder));
  await retry(() => askWireMock(peerPort, 'POST', 'recordings/start', { targetBaseUrl: to }), 120_000);
  await retry(() => wrk(port, CONNECTIONS, 3), 30_000);
  await retry(() => wrk(peerPort, CONNECTIONS, WARM_UP_SECONDS), 120_000);
  const [ours, peers] = [[] as number[], [] as number[]];
  // They take turns, so that both meet the same noise.
  for (let round = 0; round < ROUNDS; round++) {
    // Its journal would otherwise fill its heap and slow it down.
    await askWireMock(peerPort, 'DELETE', 'requests');
    peers.push((await wrk(peerPort, CONNECTIONS, 3)).perSecond);
    ours.push((await wrk(port, CONNECTIONS, 3)).perSecond);
  }
  const { requests } = (await askWireMock(peerPort, 'GET', 'requests?limit=1')) as { requests: unknown[] };
  if (requests.length === 0) throw new Error('WireMock recorded nothing.');
  recorder.kill('SIGINT');
  const { recorded, dropped } = JSON.parse(await text(recorder.stdout));
  for (const child of children) child.kill('SIGKILL');
  // Only what reached the file counts.
  const [rate, peer] = [(median(ours) * recorded) / (recorded + dropped), median(peers)];
  const against = { peer, goal: 'at least twice', met: rate >= 2 * peer };
  return [row('Recording beside WireMock, requests a second', rate, against)];
}

async function writeLarge(folder: string): Promise<{ path: string; entries: number }> {
  const line = entryText({
    ...{ at: Date.now(), ms: 1, calls: [], untied: 0 },
    request: { method: 'GET', origin: 'http://orders.internal', target: '/products', headers: [], body: NO_BODY },
    response: { status: 200, reason: 'OK', headers: [], body: { bytes: LISTING, size: LISTING.length } },
  });
  const [path, batch] = [join(folder, 'large.har'), Array<string>(1000).fill(line)];
  const file = await HarFile.create(path);
  let entries = 0;
  for (; statSync(path).size < LARGE_BYTES; entries += batch.length) {
    await file.append(batch, { format: 1, traceHeader: 'traceparent', ports: [], counts: noCounts() });
  }
  await file.close();
  return { path, entries };
}

async function replayRows(folder: string, children: ChildProcess[]): Promise<Row[]> {
  if (!systemTools({ '/usr/bin/time': 'time' })) throw new Error('GNU time is missing.');
  const { path, entries } = await writeLarge(folder);
  const service = createServer((_, response) => response.end(LISTING)).unref();
  await once(service.listen(0, '127.0.0.1'), 'listening');
  const to = `http://127.0.0.1:${(service.address() as AddressInfo).port}`;
  const measure = ['-f', '%M %e', '-o', join(folder, 'usage')];
  const args = [process.execPath, SQUALL, 'replay', path, '--to', to, '--rate', '100000/s', '--json'];
  const replay = spawn('/usr/bin/time', [...measure, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
  children.push(replay);
  const [output] = await Promise.all([text(replay.stdout), once(replay, 'exit')]);
  service.close();
  if (JSON.parse(output).matched !== entries) throw new Error(`Not all ${entries} requests matched: ${output}`);
  const [kilobytes = 0, seconds = 0] = readFileSync(join(folder, 'usage'), 'utf8').split(' ').map(Number);
  const megabytes = (kilobytes * 1024) / 1e6;
  return [
    row('Replay of a 1 GB recording, peak MB', megabytes, { goal: 'under 200', met: megabytes < 200 }),
    row('Replay of a 1 GB recording, requests a second', entries / seconds),
  ];
}

export async function rows(): Promise<Row[]> {
  const [origin, children] = [await startOrigin(), [] as ChildProcess[]];
  const [folder, to] = [mkdtempSync(join(tmpdir(), 'squall-bench-')), `http://127.0.0.1:${origin.port}`];
  const stop = async (): Promise<void> => {
    for (const child of children) child.kill('SIGKILL');
    origin.server.close();
    rmSync(folder, { recursive: true });
  };
  return withCleanUp(stop, async () => [
    ...(await recordingRows(folder, to, children)),
    ...(await replayRows(folder, children)),
  ]);
}
