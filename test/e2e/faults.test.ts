import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { TestHost } from '../support/hosts.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { systemTools } from '../support/system-tools.ts';
import { experiment, SOON } from './experiments.ts';

const PEER_PORT = 9000;
// Field 14 and on of /proc/PID/stat are CPU times, in hundredths of a second.
const STRESS_TICKS = `cat /proc/[0-9]*/stat 2>/dev/null | awk '$2 ~ /stress-ng/ { n += $14 + $15 + 1 } END { print n + 0 }'`;

describe.runIf(systemTools({ nft: 'nftables', 'stress-ng': 'stress-ng', curl: 'curl' }))('faults on a host', () => {
  let sandbox: TestSandbox;
  let host: TestHost;
  let peer: TestHost;

  beforeAll(async () => {
    const lab = { count: 1, bare: true, tags: { app: 'lab', squall: 'inject' } };
    sandbox = await startSandbox({ hosts: [{ count: 1 }, lab], isolation: 'namespaces' });
    [peer, host] = sandbox.hosts;
    const server = `require('http').createServer((_, reply) => reply.end()).listen(${PEER_PORT})`;
    await peer.background([process.execPath, '-e', server]);
  });
  afterAll(() => sandbox?.stop());

  const start = (type, args) => sandbox.start(experiment(type, type, args, { target: { app: 'lab', instance: 1 } }));
  const bootId = () => host.sh('cat /proc/sys/kernel/random/boot_id').catch(() => 'down');

  test('cpu-stress burns CPU time, and leaves no stressor', async () => {
    const runId = await start('cpu-stress', { cores: 1, load: '30%', duration: '5s' });
    await expect.poll(async () => Number(await host.sh(STRESS_TICKS)), SOON).toBeGreaterThan(20);
    expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    expect(await host.sh(STRESS_TICKS)).toBe('0');
  });

  test('network-loss drops packets, and leaves no rule', async () => {
    const reaches = async () => (await host.exec(['curl', '-sm1', `http://${peer.address}:${PEER_PORT}`])).code === 0;
    await expect.poll(reaches, SOON).toBe(true);
    const runId = await start('network-loss', { percent: '100%', port: PEER_PORT, duration: '5s' });
    await expect.poll(() => host.sh('nft list ruleset'), SOON).toContain('drop');
    // A pass needs five packets.
    expect(await Promise.all(Array.from({ length: 5 }, reaches))).not.toContain(true);
    expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    expect(await reaches()).toBe(true);
    expect(await host.sh('nft list ruleset')).toBe('');
  });

  test('loss on a port that carries no packet has no effect, and is inconclusive', async () => {
    const runId = await start('network-loss', { percent: '100%', port: 9, duration: '4s' });
    expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'inconclusive', code: 'no-effect' });
    expect(await host.sh('nft list ruleset')).toBe('');
  });

  test('ec2-stop takes the host down, and brings it back', async () => {
    const before = await bootId();
    const runId = await start('ec2-stop', { duration: '10s' });
    await expect.poll(bootId, SOON).toBe('down');
    expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    expect([before, 'down']).not.toContain(await bootId());
  });

  test('ec2-reboot gives the host a new boot', async () => {
    const before = await bootId();
    const runId = await start('ec2-reboot', { duration: '10s' });
    expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    expect([before, 'down']).not.toContain(await bootId());
  });
});
