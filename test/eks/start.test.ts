import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { downSandbox } from '../../sandbox/life-cycle.ts';
import { listNodeLibraries } from '../../sandbox/node-libraries.ts';
import { packagePath } from '../../shared/package-path.ts';
import { processesWith } from '../hosts/observe.ts';
import { clusterTools } from '../support/cluster.ts';

describe.runIf(await clusterTools())('sandbox up --kubernetes --hosts 0', { timeout: 300_000 }, () => {
  let directory: string;
  let sandboxDirectory: string;
  beforeEach(() => {
    directory = mkdtempSync(join(tmpdir(), 'squall-test-'));
    sandboxDirectory = join(directory, 'sandbox');
  });
  afterEach(async () => {
    await downSandbox(sandboxDirectory);
    rmSync(directory, { recursive: true });
  });

  async function runSandboxCommand(packageDirectory: string, args: string[], extraEnv = {}) {
    const env = { ...process.env, SQUALL_SANDBOX: sandboxDirectory, ...extraEnv };
    const argv = [join(packageDirectory, 'bin/squall'), 'sandbox', ...args];
    const { code = 0, stdout } = await promisify(execFile)(process.execPath, argv, { env }).catch((error) => error);
    return { code, stdout };
  }
  const UP = ['up', '--kubernetes', '--hosts', '0', '--json'];

  test("starts the pods alone, when Node's libraries are outside the loader's default path", async () => {
    const libraryDirectory = join(directory, 'libraries');
    mkdirSync(libraryDirectory);
    const libraries = listNodeLibraries().files.filter((path) => /\/lib(stdc\+\+|atomic|gcc_s)\./.test(path));
    for (const path of libraries) cpSync(path, join(libraryDirectory, basename(path)), { dereference: true });

    const { code, stdout } = await runSandboxCommand(packagePath(), UP, { LD_LIBRARY_PATH: libraryDirectory });
    expect(code, stdout).toBe(0);
    const { cluster, hosts } = JSON.parse(stdout);
    expect({ cluster, hosts }).toMatchObject({ cluster: 'sandbox', hosts: [{ app: null }] });
    const countPodsUsingCopy = `for pid in $(pgrep -f '^(node /shop.mjs |shop-)orders'); do
      grep -l ${libraryDirectory}/libstdc /proc/$pid/maps; done | wc -l`;
    const count = await runSandboxCommand(packagePath(), ['exec', hosts[0].id, '--', 'sh', '-c', countPodsUsingCopy]);
    expect(count.stdout.trim()).toBe('4');
  });

  test('reports a pod that exits, with its output, and leaves nothing', async () => {
    const copy = join(directory, 'package');
    for (const path of ['bin', 'dist', 'infra/rbac.yaml', 'package.json']) {
      cpSync(packagePath(path), join(copy, path), { recursive: true });
    }
    symlinkSync(packagePath('node_modules'), join(copy, 'node_modules'));
    writeFileSync(join(copy, 'dist/sandbox/shop.js'), "console.error('the port is taken'); process.exit(7);");

    const { code, stdout } = await runSandboxCommand(copy, UP);
    expect(code).toBe(3);
    expect(JSON.parse(stdout).error.message).toMatch(
      /Container \w+ of pod shop\/orders-\S+ exited with code 7 \(Error\)\. Output:\nthe port is taken$/,
    );
    expect([...processesWith(directory), ...readdirSync(sandboxDirectory)]).toEqual([]);
  });
});
