import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';
import { startTestHosts, type TestHost, type TestHosts } from '../support/hosts.ts';
import { hasNamespaces, SOON } from './observe.ts';

const BOOT_ID = '/proc/sys/kernel/random/boot_id';

describe.runIf(hasNamespaces())('namespace hosts', () => {
  let all: TestHosts;
  let a: TestHost;
  let b: TestHost;
  let spare: TestHost;
  let shared: string;
  const aws = createServer((request, response) => response.end(`aws saw ${request.url}`));
  const callAws = (host: TestHost) => host.exec(['curl', '-sm1', 'http://aws.sandbox.internal:4566/lease']);

  beforeAll(async () => {
    shared = mkdtempSync(join(tmpdir(), 'squall-shared-'));
    writeFileSync(join(shared, 'note'), 'from the machine');
    const groups = [
      { count: 2, bare: true },
      { count: 1, bare: true, tags: { app: 'search' }, zone: 'us-east-1f' },
    ];
    all = await startTestHosts(groups, { awsPort: 4566, isolation: 'namespaces', share: [shared] });
    [a, b, spare] = all.hosts;
    await once(aws.listen(join(all.dir, 'aws.sock')), 'listening');
  });
  afterAll(async () => {
    aws.close();
    await all?.stop();
    rmSync(shared, { recursive: true });
  });

  test('have ids, zones and tags', async () => {
    for (const { id } of all.hosts) expect(id).toMatch(/^i-[0-9a-f]{17}$/);
    expect(all.hosts.map(({ zone }) => zone)).toEqual(['us-east-1a', 'us-east-1b', 'us-east-1f']);
    expect(a.tags).toEqual({ app: 'orders', squall: 'inject' });
    expect(spare.tags).toEqual({ app: 'search' });
    expect((await all.client.tag(b.id, { squall: null, tier: 'web' })).tags).toEqual({ app: 'orders', tier: 'web' });
    expect(statSync(join(all.dir, 'hosts')).mode & 0o777).toBe(0o700);
    await expect(all.client.exec('i-nope', ['true'])).rejects.toThrow('no host "i-nope"');
  });

  test('reach each other by IPv4, IPv6 and name, with the seeded Node', async () => {
    const node = await b.sh('echo /var/lib/squall/runtime/*/node');
    await b.background([node, '-e', "http.createServer((_, r) => r.end(process.version)).listen(9000, '::')"]);
    for (const peer of [b.address, `[${b.address6}]`, `${await b.sh('hostname')}.ec2.internal`]) {
      await expect.poll(() => a.sh(`curl -sg 'http://${peer}:9000' || :`), SOON).toBe(process.version);
    }
    expect(await a.sh('ip route show default; ip -6 route show default')).toMatch(/dev eth0.*\n.*dev eth0/);
    expect((await a.exec(['getent', 'hosts', 'nothing.internal'])).code).toBe(2);
  });

  test('sit on a bridge that has no way out', () => {
    const hub = `/proc/${all.client.status.pid}/net`;
    const links = readFileSync(`${hub}/dev`, 'utf8').match(/[\w-]+(?=:)/g);
    expect(links.filter((name) => !/^(lo|br0|v\d+-\d+|.*[a-z]0)$/.test(name) || /^eth/.test(name))).toEqual([]);
    const [, ...routes] = readFileSync(`${hub}/route`, 'utf8').trim().split('\n');
    expect(routes.map((line) => line.split('\t').slice(0, 2))).toEqual([['br0', '0000630A']]);
  });

  test('reach the local AWS unless cut off', async () => {
    expect((await callAws(a)).stdout).toBe('aws saw /lease');
    expect(await a.act('cut-off')).toMatchObject({ state: 'running', online: false });
    expect((await callAws(a)).code).not.toBe(0);
    expect((await callAws(b)).code).toBe(0);
    await a.act('reconnect');
    await expect.poll(async () => (await callAws(a)).code, SOON).toBe(0);
  });

  test("can read the machine's files, and write none of its files, devices or kernel settings", async () => {
    expect(await a.sh(`cat '${shared}/note'`)).toBe('from the machine');
    expect((await a.exec(['touch', join(shared, 'new')])).stderr).toContain('Read-only');
    const paths = ['/', '/etc', packagePath('dist'), '/proc/sys/vm/swappiness', '/sys/kernel', '/dev'];
    const writable = await a.exec([
      'sh',
      '-c',
      'for p; do ls -d "$p" >&2; [ ! -w "$p" ] || echo "$p"; done',
      'sh',
      ...paths,
    ]);
    expect(writable).toMatchObject({ stdout: '', stderr: `${paths.join('\n')}\n` });
    expect(await a.sh('find /dev -type b')).toBe('');
    expect((await a.exec(['ls', join(all.dir, 'hosts')])).code).not.toBe(0);
    const CAP_SYS_TIME = 1n << 25n;
    expect(BigInt(`0x${await a.sh("awk '/CapEff/ {print $2}' /proc/self/status")}`) & CAP_SYS_TIME).toBe(0n);
  });

  test('have their own network settings and a small disk', async () => {
    await a.sh('echo 33 >/proc/sys/net/ipv4/ip_default_ttl');
    expect(await b.sh('cat /proc/sys/net/ipv4/ip_default_ttl')).toBe('64');
    expect((await a.exec(['fallocate', '-l', '100M', '/var/lib/squall/big'])).stderr).toContain('No space left');
  });

  test.runIf(process.getuid() === 0)('keep their cgroups to themselves', async () => {
    expect(all.client.status.cgroups).toBe(true);
    const top = await a.sh('awk \'$3 == "cgroup2" {print $2}\' /proc/mounts');
    const name = `made-by-${a.id}`;
    expect(await a.sh(`mkdir ${top}/${name}; echo 0 >${top}/${name}/cgroup.procs; cat /proc/self/cgroup`)).toContain(
      `0::/${name}`,
    );
    expect(await b.sh(`ls ${top}`)).not.toContain(name);
    expect(existsSync(join(top, name))).toBe(false);
  });

  test('reap orphans and see only their own processes', async () => {
    const orphan = await a.background(['sleep', '0.1']);
    await expect.poll(async () => (await a.exec(['test', '-e', `/proc/${orphan}`])).code, SOON).toBe(1);
    expect(await a.sh('ps -eo args= | cut -c1-60 | sort')).toMatch(/^\S+ \S+amazon-ssm-agent\n\S+ \S+init\n/);
  });

  test('pass input, output and exit codes through exec', async () => {
    const input = 'é'.repeat(500_000);
    expect(await a.exec(['cat'], { input })).toEqual({ code: 0, stdout: input, stderr: '' });
    expect(await a.exec(['sh', '-c', 'sleep 600 & kill -9 $$'])).toEqual({ code: 137, stdout: '', stderr: '' });
    expect((await a.exec(['no-such-program'])).code).toBe(127);
  });

  test('keep only their disk over a reboot', async () => {
    const before = await spare.sh(`touch /run/x /tmp/x /var/lib/squall/x; cat ${BOOT_ID}`);
    await spare.background(['sleep', '600']);
    await spare.act('reboot');
    expect(await spare.sh(`cat ${BOOT_ID}`)).not.toBe(before);
    expect(await spare.sh('ls /run/x /tmp/x /var/lib/squall/x; pgrep -x sleep; :')).toBe('/var/lib/squall/x');
    expect((await callAws(spare)).code).toBe(0);
  });

  test('stop, start and terminate', async () => {
    expect(await spare.act('stop')).toMatchObject({ state: 'stopped', online: false });
    await expect(spare.sh('true')).rejects.toThrow('is stopped');
    expect(await spare.act('start')).toMatchObject({ state: 'running', online: true });
    expect((await callAws(spare)).code).toBe(0);
    await spare.act('terminate');
    await expect(spare.act('start')).rejects.toThrow('it is terminated');
  });
});
