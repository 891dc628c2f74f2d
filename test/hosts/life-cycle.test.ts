import { execFileSync } from 'node:child_process';
import { chownSync, copyFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { findHosts, startHosts, stopHosts } from '../../sandbox/hosts/client.ts';
import { readRecord } from '../../sandbox/hosts/launch.ts';
import { packagePath } from '../../shared/package-path.ts';
import { testHost } from '../support/hosts.ts';
import { hasNamespaces, isRunning, processesWith, processTree, SOON } from './observe.ts';

const NOBODY = 65534;

describe.runIf(hasNamespaces())("the hosts' life cycle", () => {
  let top: string;
  let dir: string;
  beforeEach(() => {
    top = mkdtempSync(join(tmpdir(), 'squall-life-'));
    // Far past what a socket's path may hold.
    dir = join(top, 'a deep folder '.repeat(10));
  });
  afterEach(async () => {
    await stopHosts(dir);
    rmSync(top, { recursive: true });
  });

  /** Starts a shop host from another process, which then exits. */
  async function startFrom(launcher: string[], node: string, client: string) {
    const script = `await (await import(process.argv[1])).startHosts(process.argv[2], { groups: [{ count: 1 }] })`;
    execFileSync(launcher[0], [...launcher.slice(1), node, '--input-type=module', '-e', script, client, dir]);
    const hosts = await findHosts(dir);
    const host = testHost(hosts, (await hosts.list())[0]);
    expect(await host.sh(`curl -s ${hosts.status.frontDoor}/products/1`)).toBe('{"item":1,"cents":749,"left":4}');
    return { hosts, host };
  }

  test.each([
    ['namespaces', 'stop'],
    ['namespaces', 'SIGKILL'],
    ['processes', 'stop'],
    ['processes', 'SIGKILL'],
  ])('%s leave nothing after %s', async (isolation, how) => {
    const hosts = await startHosts(dir, { groups: [{ count: 1 }], isolation });
    await expect(startHosts(dir, { groups: [] })).rejects.toThrow('already has hosts');
    const host = testHost(hosts, (await hosts.list())[0]);
    const { cgroups, token } = readRecord(dir);
    await host.sh(`kill -STOP ${await host.background(['sh', '-c', 'sleep 600', token])}`);
    const tree = processTree(hosts.status.pid);
    expect(tree.length).toBeGreaterThan(5);

    if (how === 'SIGKILL') {
      process.kill(hosts.status.pid, 'SIGKILL');
      await expect.poll(() => [...tree.filter(isRunning), ...processesWith(token)], SOON).toEqual([]);
      expect(await findHosts(dir)).toBeUndefined();
    }
    await stopHosts(dir);
    expect([...tree.filter(isRunning), ...processesWith(token)]).toEqual([]);
    expect(cgroups.filter(({ path }) => existsSync(path))).toEqual([]);
    expect(readdirSync(dir)).toEqual(['logs']);
  });

  test('100 hosts start and take a command each', async () => {
    const hosts = await startHosts(dir, { groups: [{ count: 100, bare: true }], seedRuntime: false });
    const names = await Promise.all(
      (await hosts.list()).map((host) => testHost(hosts, host).runScript('hostname; ls /var/lib/squall/runtime')),
    );
    expect(new Set(names.map(({ stdout }) => stdout)).size).toBe(100);
    expect(names[0].stderr).toContain('No such file');
  });

  test.each([-1, 1.5, 251])('%d hosts are refused', async (count) => {
    await expect(startHosts(dir, { groups: [{ count }] })).rejects.toThrow('up to 250');
  });

  test('where namespaces are refused, hosts are process trees and say so', async () => {
    const refuse = 'echo 0 >/proc/sys/user/max_net_namespaces; exec "$@"';
    const launcher = ['unshare', '--user', '--map-root-user', 'sh', '-ec', refuse, 'sh'];
    const { hosts, host } = await startFrom(launcher, process.execPath, packagePath('sandbox/hosts/client.ts'));
    expect(hosts.status).toMatchObject({ isolation: 'processes', awsHost: '127.0.0.1' });
    expect(hosts.status.notice).toMatch(/namespaces do not work here \(unshare: .*Only process faults/);
    expect(await host.sh('echo "$SQUALL_HOME $SQUALL_PROCESS_SCOPE"')).toMatch(new RegExp(`/state \\w+-${host.id}$`));
    await expect(host.act('cut-off')).rejects.toThrow('no network of its own');
  });

  test('an ordinary user gets namespaces, even from a checkout in the temporary folder', async () => {
    const checkout = join(top, 'check out');
    // The ordinary user may not be able to read the directory that holds this Node.
    const node = join(checkout, 'bin/node');
    mkdirSync(join(node, '..'), { recursive: true });
    copyFileSync(process.execPath, node);
    copyFileSync(packagePath('package.json'), join(checkout, 'package.json'));
    const entries = { hosts: 'programs/hosts.ts', shop: 'programs/shop.ts', client: 'hosts/client.ts' };
    await build({
      entryPoints: Object.entries(entries).map(([out, path]) => ({ out, in: packagePath('sandbox', path) })),
      outdir: join(checkout, 'dist/sandbox'),
      banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
      bundle: true,
      platform: 'node',
      format: 'esm',
    });
    cpSync(packagePath('dist/sandbox/shop'), join(checkout, 'dist/sandbox/shop'), { recursive: true });
    const isRoot = process.getuid() === 0;
    if (isRoot) chownSync(top, NOBODY, NOBODY);
    const launcher = isRoot ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : ['env'];

    const { hosts, host } = await startFrom(launcher, node, join(checkout, 'dist/sandbox/client.js'));
    expect(hosts.status.notice).toBeUndefined();
    expect(hosts.status).toMatchObject({ isolation: 'namespaces', cgroups: false });
    expect(await host.sh('id -u; ls /sys/fs/cgroup')).toBe('0');
    expect((await host.exec(['touch', join(checkout, 'dist/new')])).stderr).toContain('Read-only');
    await host.act('reboot');
    expect((await host.runScript('/var/lib/squall/runtime/*/node -p 6*7')).stdout).toBe('42\n');
  });
});
