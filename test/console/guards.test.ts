import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { readKillSwitch } from '../../shared/run/kill-state.ts';
import { memoryDeployment } from '../cli/memory-deployment.ts';
import { runConsole, type TestConsole } from '../support/browser.ts';
import { runCli } from '../support/sandbox.ts';

let deployment: Awaited<ReturnType<typeof memoryDeployment>>;
let served: TestConsole;
let token: string;
let port: string;

beforeAll(async () => {
  deployment = await memoryDeployment();
  served = await runConsole(deployment.folder);
  const url = new URL(served.url);
  [token, port] = [url.searchParams.get('token'), url.port];
});
afterAll(async () => {
  expect(await served.stop()).toBe(0);
  deployment.close();
});

function ask(path, changes = {}, { method = 'POST', body = '{}' } = {}) {
  const headers = Object.fromEntries(
    Object.entries({ authorization: `Bearer ${token}`, ...changes }).filter(([, value]) => value),
  );
  return new Promise((resolve, reject) => {
    const answered = async (response) =>
      resolve({ status: response.statusCode, headers: response.headers, body: await text(response) });
    request({ host: '127.0.0.1', port, path, method, headers, agent: false }, answered)
      .on('error', reject)
      .end(method === 'POST' ? body : undefined);
  });
}

it.each([
  ['no token', () => ({ authorization: undefined }), 401],
  ['a wrong token', () => ({ authorization: `Bearer ${token.slice(1)}x` }), 401],
  ['the token in a cookie', () => ({ authorization: undefined, cookie: `token=${token}` }), 401],
  ['another Host', () => ({ host: `other.example:${port}` }), 403],
  [
    'another Host with its own Origin',
    () => ({ host: `other.example:${port}`, origin: `http://other.example:${port}` }),
    403,
  ],
  ['another Origin', () => ({ origin: 'http://other.example' }), 403],
  ['the Origin of another local port', () => ({ origin: 'http://127.0.0.1:1' }), 403],
  ['an opaque Origin', () => ({ origin: 'null' }), 403],
])('does nothing for a request with %s', async (_, headers, status) => {
  expect((await ask('/api/kill', headers())).status).toBe(status);
  expect(await readKillSwitch(deployment.s)).toBeUndefined();
});

it('serves a page that holds no token, cannot be framed and loads nothing from elsewhere', async () => {
  for (const path of ['/runs/x', '/../../package.json']) {
    const { headers, body } = await ask(path, { authorization: undefined }, { method: 'GET' });
    expect(body).toMatch(/^<!doctype html>/);
    expect(body).not.toContain(token);
    expect(headers['content-security-policy']).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
  }
});

it('names what is wrong with a call', async () => {
  expect((await ask('/api/constructor')).status).toBe(404);
  expect((await ask('/api/status', {}, { body: '{' })).status).toBe(400);
  expect(await ask('/api/getRun', {}, { body: '{"id":"absent"}' })).toMatchObject({
    status: 404,
    body: expect.stringContaining('no-such-run'),
  });
  const replay = JSON.stringify({ name: 'a', id: 'b', to: 'http://127.0.0.1:1', rate: 'fast', most: '1', ignore: [] });
  expect(await ask('/api/replay', {}, { body: replay })).toMatchObject({
    status: 400,
    body: expect.stringContaining('50/s'),
  });
});

it('says so when its port is taken', async () => {
  const { code, stderr } = await runCli(['console', '--no-open', '--port', port], deployment.folder, deployment.folder);
  expect([code, stderr]).toEqual([2, expect.stringContaining(`Port ${port} cannot be used`)]);
});

it.runIf(process.platform === 'linux')('starts the browser without the token on its command line', async () => {
  const { folder } = deployment;
  const noted = join(folder, 'opened');
  writeFileSync(join(folder, 'xdg-open'), `#!/bin/sh\nprintf %s "$1" >'${noted}'`, { mode: 0o755 });
  const opening = await runConsole(folder, { openWith: folder });
  onTestFinished(opening.stop);
  await expect.poll(() => existsSync(noted) && readFileSync(noted, 'utf8'), { timeout: 60_000 }).toMatch(/open\.html$/);
  const file = readFileSync(noted, 'utf8');
  expect([statSync(file).mode & 0o777, readFileSync(file, 'utf8')]).toEqual([
    0o600,
    expect.stringContaining(opening.url),
  ]);
  await opening.stop();
  expect(existsSync(file)).toBe(false);
});

it('goes on serving where no browser can be started', async () => {
  const headless = await runConsole(deployment.folder, { openWith: join(deployment.folder, 'nothing') });
  expect((await fetch(headless.url)).status).toBe(200);
  expect(await headless.stop()).toBe(0);
});

it('pulls the kill switch for its own page, even while the API is down', async () => {
  deployment.apiDown = true;
  expect((await ask('/api/kill', { origin: served.origin }, { body: '{"reason":"now"}' })).status).toBe(200);
  expect(await readKillSwitch(deployment.s)).toMatchObject({ reason: 'now' });
});
