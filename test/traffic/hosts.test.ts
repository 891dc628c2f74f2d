import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';
import { nodeOn, pidOf } from '../agent/support/observe.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { systemTools } from '../support/system-tools.ts';

const SOON = { timeout: 90_000, interval: 500 };
const read = (path) => readFileSync(packagePath(path), 'utf8');

describe.runIf(
  systemTools({ nft: 'nftables', 'stress-ng': 'stress-ng', curl: 'curl', 'redis-server': 'redis-server' }),
)('traffic on hosts', { timeout: 300_000 }, () => {
  let sandbox: TestSandbox;
  const cli = async (...args) => {
    const { code, stdout, stderr } = await sandbox.cli(...args, '--json');
    return { exitCode: code, stderr, ...JSON.parse(stdout) };
  };
  const onHosts = async (script) => (await Promise.all(sandbox.hosts.map((host) => host.sh(script)))).join('');
  const replayers = async () =>
    (await onHosts("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '")).match(/traffic-repla[y]/g) ?? [];

  beforeAll(async () => {
    // The reference policy, for a fleet of two, at any hour, and with metrics by the second.
    const { blackouts, ...policy } = load(read('test/traffic/reference/squall.yaml'));
    for (const metric of Object.values(policy.metrics)) Object.assign(metric, { period: '1s', lag: '2s' });
    const hosts = [{ count: 2, tags: { app: 'orders', squall: 'inject', version: 'v2.3.1' } }];
    sandbox = await startSandbox({
      hosts,
      isolation: 'namespaces',
      policy: JSON.stringify({ ...policy, preset: 'staging' }),
    });
  });
  afterAll(() => sandbox?.stop());

  test('records two hosts and their calls to S3, and leaves nothing on them', async () => {
    const recorded = await cli(
      ...['record', '--app', 'orders', '--instance', '2', '--duration', '8s', '--name', 'orders-evening'],
      ...['--dependency-port', '8081', '--retention', '7d'],
    );
    expect(recorded).toMatchObject({ exitCode: 0, run: { cleanup: 'confirmed' }, recording: { retentionDays: 7 } });
    expect(await onHosts('nft list tables')).not.toContain('squall');

    const file = `${sandbox.dir}/evening.har`;
    expect(await cli('recordings', 'download', 'orders-evening', '--out', file)).toMatchObject({ exitCode: 0 });
    const { entries } = JSON.parse(readFileSync(file, 'utf8')).log;
    expect(entries).toHaveLength(recorded.recording.notes.counts.recorded);
    expect(new Set(entries.map(({ request }) => new URL(request.url).host)).size).toBe(2);
    const calling = entries.filter((entry) => entry._calls);
    expect(calling.length).toBeGreaterThan(0);
    for (const { request, _calls } of calling) {
      const url = `http://127.0.0.1:8081/${request.url.split('/').at(-1)}`;
      expect(_calls).toMatchObject([{ _port: 8081, request: { url } }]);
    }

    const viewer = sandbox.apiAs({ role: 'viewer', session: 'viewer' });
    expect((await viewer('listRecordings', {})).items).toMatchObject([{ name: 'orders-evening', apps: ['orders'] }]);
    await expect(viewer('getRecording', { name: 'orders-evening' })).rejects.toMatchObject({ status: 403 });
  });

  test('records Redis on a host, and when the agent is killed keeps what it had and leaves nothing', async () => {
    const [host] = sandbox.hosts;
    const service = `require('http').createServer((_, reply) =>
      require('child_process').execFile('redis-cli', ['incr', 'hits'], (_, out) => reply.end(out))).listen(9100)`;
    await host.background(['redis-server', '--save', '']);
    await host.background([nodeOn(host), '-e', service]);
    const args = { name: 'hits', port: 9100, 'dependency-port': 6379, duration: '5m' };
    const id = await sandbox.start({
      id: 'hits',
      target: { ids: [host.id] },
      faults: [{ type: 'traffic-record', args }],
    });
    const hit = () => host.sh('curl -s http://127.0.0.1:9100/ || true');
    const storedParts = async () => {
      await hit();
      return (await sandbox.api('getRecording', { name: 'hits', id: `${id}-0` })).items.length;
    };
    await expect.poll(storedParts, SOON).toBeGreaterThan(1);
    await host.sh(`kill -KILL ${await pidOf(host, 'agent')}`);
    await expect.poll(() => host.sh('nft list tables'), SOON).not.toContain('squall');
    expect(Number(await hit())).toBeGreaterThan(2);
    await sandbox.api('abortRun', { id });
    expect(await sandbox.ended(id)).toMatchObject({ cleanup: 'confirmed' });
    const file = `${sandbox.dir}/hits.har`;
    await cli('recordings', 'download', 'hits', '--out', file);
    const { response, _calls } = JSON.parse(readFileSync(file, 'utf8')).log.entries.at(-1);
    expect(_calls).toMatchObject([
      { _redis: { command: ['INCR', 'hits'], reply: `:${Number(response.content.text)}\r\n` } },
    ]);
  });

  test('ties no call by timing until the connections that it came too late for have closed', async () => {
    const [host] = sandbox.hosts;
    const service = `require('http').createServer(({ url }, reply) => url === '/call' ? reply.end() :
      require('http').get('http://127.0.0.1:9201/call', { agent: false }, (call) => call.pipe(reply)))`;
    await host.background([nodeOn(host), '-e', `${service}.listen(9200); ${service}.listen(9201)`]);
    const hit = () => host.sh('curl -s -o /dev/null -w %{http_code} http://127.0.0.1:9200/ || true');
    await expect.poll(hit, SOON).toBe('200');
    await host.background(['bash', '-c', 'exec 3<>/dev/tcp/127.0.0.1/9200; echo $$ >/tmp/early; exec sleep 300']);
    await expect.poll(() => host.sh('cat /tmp/early || true'), SOON).toMatch(/^\d+/);
    const args = { name: 'early', port: 9200, 'dependency-port': 9201, 'open-connections': 'keep', duration: '5m' };
    const id = await sandbox.start({
      id: 'early',
      target: { ids: [host.id] },
      faults: [{ type: 'traffic-record', args }],
    });
    let downloads = 0;
    const ties = async () => {
      await hit();
      const file = `${sandbox.dir}/early-${downloads++}.har`;
      await sandbox.cli('recordings', 'download', 'early', '--id', `${id}-0`, '--out', file);
      const { entries } = JSON.parse(readFileSync(file, 'utf8')).log;
      return [...new Set(entries.map(({ _calls, _untiedCalls }) => (_untiedCalls ? 'untied' : _calls[0]._tiedBy)))];
    };
    await expect.poll(ties, SOON).toEqual(['untied']);
    await host.sh('kill $(cat /tmp/early)');
    await expect.poll(ties, SOON).toEqual(['untied', 'timing']);
    await sandbox.api('abortRun', { id });
    expect(await sandbox.ended(id)).toMatchObject({ cleanup: 'confirmed' });
  });

  test('only the replay sees that the shop answers 200 with a wrong body', async () => {
    const example = packagePath('examples/replay/wrong-answers.yaml');
    expect(await cli('plan', example)).toMatchObject({ refusal: { code: 'no-recording' } });
    await cli(
      'recordings',
      'upload',
      packagePath('examples/replay/browsing.har'),
      '--name',
      'orders-browsing',
      '--app',
      'orders',
    );
    const run = await cli('run', example);
    expect(run).toMatchObject({ exitCode: 1, code: 'breach', reason: expect.stringContaining('traffic-match-rate') });
    expect(run.steps[0].checks.map(({ state }) => state === 'breached')).toEqual([false, false, true]);
    expect(run.steps[0].trafficImpact).toMatchObject({ source: 'traffic', failed: 0 });
    expect(run.replay.hostId).not.toBe(run.targets[0].id);
    expect(run.replay.summary.differing).toContainEqual(
      expect.objectContaining({ differences: [{ path: 'body.left', expected: expect.any(String), actual: '0' }] }),
    );
    const matchRates = run.samples['traffic-match-rate'];
    const { liveAt, recoveredAt } = run.steps[0];
    expect([matchRates.findLast(([at]) => at < liveAt - 3000)[1], matchRates.at(-1)[1]]).toEqual([1, 1]);
    expect(recoveredAt).toBeGreaterThan(liveAt);
    await expect.poll(replayers, SOON).toEqual([]);
  });

  test('the reference template is applied, approved and run, with its numbers scaled down', async () => {
    const { expires, ...weekly } = load(read('test/traffic/reference/weekly.yaml'));
    const { target, schedule, faults, traffic, observability, rollback } = weekly;
    Object.assign(target[0], { instance: 1 });
    Object.assign(schedule, { blackouts: [] });
    // A sandbox's kernel may have no netem.
    const { latency, jitter, ...matchers } = faults[0].args;
    faults[0] = {
      type: 'network-loss',
      args: { ...matchers, percent: '20%', 'target-process': 'shop-orders', duration: '5s' },
    };
    Object.assign(faults[1].args, { load: '20%', duration: '4s' });
    Object.assign(traffic, { rate: '3/s' });
    Object.assign(observability, { baseline: '4s' });
    Object.assign(observability.guards[0], { failures: 40 });
    Object.assign(observability.assertion[0], { threshold: 0.9, for: '4s' });
    Object.assign(observability.assertion[1], { baseline: '+2000%', for: '4s' });
    Object.assign(rollback['post-verify'][0], { threshold: 0 });
    const source = { file: 'weekly.json', text: JSON.stringify({ ...weekly, rest: '1s' }), vars: {} };
    await sandbox.apiAs({ role: 'operator', session: 'operator' })('apply', { source });
    expect(await sandbox.apiAs({ role: 'approver', session: 'approver' })('approve', { id: weekly.id })).toMatchObject({
      blockers: [{ code: 'no-manual-run' }],
    });
    const run = await cli('run', weekly.id);
    expect(run, run.reason).toMatchObject({ verdict: 'passed', cleanup: 'confirmed', steps: [{}, {}] });
    expect(run.replay.summary.matched).toBeGreaterThan(0);
    expect(await sandbox.api('getTemplate', { id: weekly.id })).toMatchObject({ blockers: [] });
  });

  test('the replay sends fresh credentials, and ends when the control plane is lost', async () => {
    const har = JSON.parse(read('examples/replay/browsing.har'));
    for (const { request } of har.log.entries) request.headers.push({ name: 'Authorization', value: 'Basic stale' });
    await cli('recordings', 'upload', sandbox.file(JSON.stringify(har)), '--name', 'signed-in');
    await cli('recordings', 'download', 'signed-in', '--out', `${sandbox.dir}/signed-in.har`);
    expect(readFileSync(`${sandbox.dir}/signed-in.har`, 'utf8')).not.toContain('stale');
    // A stand-in for the AWS CLI, which answers with the name that it was asked for.
    await onHosts(`mount -t tmpfs tools /usr/local/sbin && cd /usr/local/sbin &&
        printf '#!/bin/sh\\necho "Basic $3"' >aws && chmod +x aws`);
    const [host] = sandbox.hosts;
    const service = `require('http').createServer(({ headers }, reply) =>
        require('fs').appendFile('/tmp/heard', String(headers.authorization), () => reply.end())).listen(9101)`;
    await host.background([nodeOn(host), '-e', service]);

    const secrets = { authorization: '/squall/replay/orders' };
    const id = await sandbox.start({
      ...load(read('examples/replay/wrong-answers.yaml')),
      traffic: { recording: 'signed-in', to: `http://${host.address}:9101`, secrets },
      observability: { baseline: '10m' },
    });
    await expect.poll(() => host.sh('cat /tmp/heard || true'), SOON).toContain('Basic --name=/squall/replay/orders');
    await expect.poll(async () => (await sandbox.api('getRun', { id })).replay?.summary.sent, SOON).toBeGreaterThan(0);
    expect(await replayers()).toHaveLength(1);
    expect(await cli('recordings', 'delete', 'orders-evening')).toMatchObject({ exitCode: 0 });
    expect(await cli('recordings', 'download', 'orders-evening')).toMatchObject({ exitCode: 2 });
    await sandbox.killControlPlane();
    await expect.poll(replayers, SOON).toEqual([]);
  });
});
