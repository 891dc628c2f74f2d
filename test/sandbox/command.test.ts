import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { hostsFolder } from '../../sandbox/hosts/call.ts';
import { readRecord } from '../../sandbox/hosts/launch.ts';
import { downSandbox } from '../../sandbox/life-cycle.ts';
import { RUNTIME } from '../../shared/documents/runtime.ts';
import { experiment } from '../e2e/experiments.ts';
import { isRunning } from '../hosts/observe.ts';
import { runCli } from '../support/sandbox.ts';

const root = mkdtempSync(join(tmpdir(), 'squall-command-'));
// Deeper than a Unix socket's name may be.
const dir = join(root, 'a folder with spaces '.repeat(6).trim());
const sandbox = (...args) => runCli(['sandbox', ...args], dir, root);

afterAll(async () => {
  await downSandbox(dir);
  rmSync(root, { recursive: true });
});

test('a bad policy or host count starts nothing', async () => {
  writeFileSync(join(root, 'bad.yaml'), 'preset: stagin\n');
  expect(await sandbox('up', '--config', 'bad.yaml')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('bad.yaml:1'),
  });
  expect(await sandbox('up', '--config', 'missing.yaml')).toMatchObject({ code: 2 });
  expect(await sandbox('up', '--hosts', 'many')).toMatchObject({ code: 2 });
  expect(await sandbox('status')).toMatchObject({ code: 3 });
  expect(existsSync(dir)).toBe(false);
});

test("the user's own files are neither overwritten nor removed", async () => {
  const project = join(root, 'project');
  mkdirSync(project);
  writeFileSync(join(project, 'squall.yaml'), 'mine');
  expect(await runCli(['sandbox', 'up'], project, root)).toMatchObject({ code: 2 });
  expect(await runCli(['sandbox', 'down'], project, root)).toMatchObject({ code: 0 });
  expect(readFileSync(join(project, 'squall.yaml'), 'utf8')).toBe('mine');
});

test('up, exec and down', async () => {
  const up = await sandbox('up', '--hosts', '1', '--json');
  const { controlPlanePid, hosts } = JSON.parse(up.stdout);
  expect(hosts).toMatchObject([{ app: 'orders' }]);
  const again = await sandbox('up');
  expect(again.stdout).toContain(`process ${controlPlanePid}`);
  expect(again.stdout).toContain(`export SQUALL_SANDBOX='${dir}'`);
  expect(await sandbox('up', '--hosts', '2')).toMatchObject({ code: 2 });

  const exec = await sandbox('exec', hosts[0].id, '--', 'sh', '-c', 'echo "$1"; exit 7', 'sh', '--json');
  expect(exec).toMatchObject({ code: 7, stdout: '--json\n' });
  expect(await sandbox('exec', 'i-nowhere', '--', 'true')).toMatchObject({ code: 2 });

  expect(await sandbox('down')).toMatchObject({ code: 0 });
  expect(readdirSync(dir)).toEqual([]);
  expect(existsSync(`/proc/${controlPlanePid}/cwd`)).toBe(false);
});

test('up replaces hosts that hold another runtime, and keeps their count and the stored templates', async () => {
  const before = JSON.parse((await sandbox('up', '--hosts', '1', '--json')).stdout);
  writeFileSync(join(root, 'kept.yaml'), JSON.stringify(experiment('kept', 'noop', { duration: '4s' })));
  expect(await runCli(['apply', 'kept.yaml'], dir, root)).toMatchObject({ code: 0 });
  const { runtimeVersion: _, ...record } = readRecord(dir);
  writeFileSync(hostsFolder(dir, 'supervisor.json'), JSON.stringify(record));

  const after = await sandbox('up');
  expect(after).toMatchObject({ code: 0, stderr: expect.stringContaining('Replacing the hosts') });
  expect([isRunning(record.pid), readRecord(dir).runtimeVersion]).toEqual([false, RUNTIME.version]);
  expect(JSON.parse((await sandbox('status', '--json')).stdout).hosts).toHaveLength(before.hosts.length);
  expect((await runCli(['templates', 'list'], dir, root)).stdout).toContain('kept');
});
