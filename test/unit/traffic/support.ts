import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { openRecording } from '../../../shared/traffic/har/read-file.ts';
import { HarFile } from '../../../shared/traffic/har/write-file.ts';
import { recordLocally } from '../../../shared/traffic/record/local.ts';
import { replayWhole } from '../../../shared/traffic/replay/whole.ts';

export const SETTINGS = { samplePercent: 100, traceHeader: 'traceparent', mostBodyBytes: 2 ** 20 };

export function scratchFile(content = undefined) {
  const folder = mkdtempSync(join(tmpdir(), 'squall-traffic-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'recording.har');
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

/** `handle` answers, or gives what to answer as JSON. `seen` lists the requests. */
export async function serve(handle) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const asked = { method, url, headers, body: await buffer(request) };
    seen.push(asked);
    const json = await handle(asked, response);
    if (!response.headersSent) response.setHeader('content-type', 'application/json').end(JSON.stringify(json));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}`, seen };
}

/** Records what `use` sends to the URL that it is given. */
export async function record(url, use, settings = {}) {
  const file = scratchFile();
  const route = { listen: { host: '127.0.0.1', port: 0 }, to: new URL(url) };
  const recording = await recordLocally(route, [], { ...SETTINGS, ...settings }, await HarFile.create(file));
  await use(`http://127.0.0.1:${recording.ports[0]}`).finally(recording.stop);
  const text = readFileSync(file, 'utf8');
  return { file, text, log: JSON.parse(text).log };
}

export async function replay(file, to, settings = {}) {
  const { entries } = await openRecording(file);
  return replayWhole(entries(), { to, timeoutMs: 20_000, concurrency: 16, speed: 1e6, ...settings });
}

/** As a browser writes one. */
export function harEntry(url, body = {}, { method = 'GET', status = 200, headers = [], at = 0 } = {}) {
  return {
    startedDateTime: new Date(at).toISOString(),
    time: 1,
    request: { method, url, headers },
    response: { status, headers: [], content: { size: 1, text: JSON.stringify(body) } },
  };
}

export const harFile = (entries) => scratchFile(JSON.stringify({ log: { version: '1.2', entries } }, null, 2));
export const ask = async (url, options = {}) => Buffer.from(await (await fetch(url, options)).arrayBuffer());
