import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { findHosts } from '../../sandbox/hosts/client.ts';
import { packagePath } from '../../shared/package-path.ts';
import { isRunning, processesWith, processTree, SOON } from './observe.ts';

let temporary: string;
beforeEach(() => {
  temporary = mkdtempSync(join(tmpdir(), 'squall-test-'));
});
afterEach(() => rmSync(temporary, { recursive: true, force: true }));

const sandboxes = () => readdirSync(temporary).filter((name) => name.startsWith('squall-demo-'));

/** Resolves once the first experiment has begun. */
async function startDemo() {
  const env = { ...process.env, TMPDIR: temporary };
  const child = spawn(process.execPath, [packagePath('bin/squall'), 'demo', '--json'], { env });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) child[stream].on('data', (chunk) => (output[stream] += chunk));
  const code = once(child, 'close').then(([code]) => code);
  await expect.poll(() => output.stderr, { timeout: 90_000 }).toContain('$ squall run');
  const hosts = processTree((await findHosts(join(temporary, sandboxes()[0]))).status.pid);
  const leftovers = () => [...hosts.filter(isRunning), ...processesWith(temporary), ...sandboxes()];
  return { child, output, code, leftovers };
}

test('the demo passes one experiment, rolls one back early, shows the audit and leaves nothing', async () => {
  const { output, code, leftovers } = await startDemo();
  expect(await code, output.stdout + output.stderr).toBe(0);
  const { runs, audit } = JSON.parse(output.stdout);
  expect(runs).toMatchObject([
    { verdict: 'passed', cleanup: 'confirmed' },
    { verdict: 'failed', code: 'breach', cleanup: 'confirmed' },
  ]);
  const [{ liveAt, stoppedAt }] = runs[1].steps;
  expect(stoppedAt - liveAt).toBeLessThan(runs[1].plan.steps[0].durationMs / 2);
  for (const { id } of runs) expect(audit.filter(({ chain }) => chain.includes(id)).length).toBeGreaterThan(2);
  expect(output.stderr).toContain('The audit trail');
  expect(leftovers()).toEqual([]);
}, 180_000);

test('Ctrl-C ends the demo and leaves nothing', async () => {
  const { child, output, code, leftovers } = await startDemo();
  child.kill('SIGINT');
  expect(await code).toBe(3);
  expect(JSON.parse(output.stdout).error.code).toBe('interrupted');
  expect(leftovers()).toEqual([]);
});

test('even a killed demo leaves nothing', async () => {
  const { child, leftovers } = await startDemo();
  child.kill('SIGKILL');
  await expect.poll(leftovers, SOON).toEqual([]);
});
