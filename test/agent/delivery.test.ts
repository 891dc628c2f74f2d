import { describe, expect, it } from 'vitest';
import { canTestFaults } from './support/needs.ts';
import { backTo, hostState, idler, nodeOn, pidOf, processesOn, stateOf } from './support/observe.ts';
import { eventually, fault, sha256, useRig } from './support/rig.ts';

const PAUSE = fault('process-pause', { process: 'victim' });

describe.runIf(canTestFaults())('delivery and the lease', () => {
  const rig = useRig();

  /** Gives the refusal's code, whether it was printed or reported, once the host is shown to be as it was. */
  async function refusal(step, options = {}) {
    await idler(rig.host, 'victim');
    const before = await hostState(rig.host);
    const line = await step.launch(rig.host, options);
    expect(line.code).toBe(line.state === 'refused' ? 1 : 0);
    const code = line.state === 'refused' ? line.word : (await step.report('refused')).code;
    await backTo(rig.host, before);
    expect((await step.revert()).state).toBe('untouched');
    return code;
  }

  it('fetches the bundle and the runtime once, and only with the right hashes', async () => {
    const { host, bucket } = rig;
    const tarball =
      await host.sh(`cd /tmp; mkdir -p package/bin; printf '#!/bin/sh\\nexec ${nodeOn(host)} "$@"' >package/bin/node
      chmod +x package/bin/node; tar cz package | base64 -w0`);
    bucket.objects.set('/runtime', Buffer.from(tarball, 'base64'));
    const pinned = (hash) => ({ runtimeSha256: { x64: hash, arm64: hash } });
    const launch = (options) => rig.step({ durationMs: 60_000 }).launch(host, options);
    expect(await launch({ agentSha256: sha256('other') })).toMatchObject({ state: 'refused', word: 'bad-hash' });
    expect(await launch(pinned(sha256('other')))).toMatchObject({ state: 'refused', word: 'bad-hash' });
    bucket.log.length = 0;
    for (const _ of [1, 2])
      expect((await launch(pinned(sha256(bucket.objects.get('/runtime'))))).state).toBe('started');
    expect(bucket.log.filter((request) => /agent|runtime/.test(request))).toEqual(['GET /runtime']);
    expect(await host.sh('ls /var/lib/squall/downloads')).toBe('');
  });

  it('the same inject three times at once is one fault, and after its end is none', async () => {
    const { host } = rig;
    const before = await hostState(host);
    const step = rig.step({ faults: [fault('network-loss', { percent: '50%' })] });
    const lines = await Promise.all([step.launch(), step.launch(), step.launch()]);
    expect(lines.map(({ state }) => state)).toEqual(['started', 'started', 'started']);
    await step.report('ready');
    await eventually(async () => expect(await host.sh('nft list ruleset | grep -c numgen')).toBe('1'));
    await host.sh(`kill -TERM ${await pidOf(host, 'agent')}`);
    await backTo(host, before);
    expect(step.lease.state).toBe('live');
    await step.launch();
    await backTo(host, before);
    expect(step.sent('refused')).toBeUndefined();
  });

  it('an inject after its revert does nothing, even when the revert could not write to the disk', async () => {
    const step = rig.step({ faults: [PAUSE] });
    await rig.host.sh('mount -t tmpfs -o ro full /var/lib/squall');
    expect(await step.revert()).toMatchObject({ state: 'untouched', code: 0 });
    await rig.host.sh('umount /var/lib/squall');
    expect(await refusal(step)).toBe('reverted');
  });

  it.each([
    ['too-late', { faults: [PAUSE], notAfter: Date.now() - 1 }],
    ['bad-plan', { faults: [PAUSE], leaseUrl: 'file:///etc/hosts' }],
    ['bad-plan', { faults: [fault('network-loss', { percent: '50; reboot' })] }],
    ['bad-plan', { faults: [fault('no-such-fault')] }],
    ['bad-plan', { faults: [fault('cpu-stress'), fault('cpu-stress')] }],
    ['wrong-host', { faults: [PAUSE], hosts: {} }],
    ['no-match', { faults: [PAUSE, fault('process-kill', { process: '$(reboot)' })] }],
    ['unsupported', { faults: [fault('cpu-stress', { cores: '1024' })] }],
  ])('refuses with %s (%#)', async (code, plan) => {
    expect(await refusal(rig.step(plan))).toBe(code);
  });

  it('the observe document refuses a fault', async () => {
    expect(await refusal(rig.step({ faults: [PAUSE] }), { mode: 'observe' })).toBe('observe-only');
  });

  it('names a missing tool, and lists only the faults that the host can run', async () => {
    await rig.host.sh(`mount --bind /dev/null "$(command -v stress-ng)"`);
    const step = rig.step({ faults: [fault('cpu-stress')] });
    expect(await refusal(step)).toBe('missing-tool');
    expect(step.sent('refused').reason).toContain('stress-ng');
    const { faults } = (await rig.inject({ faults: [fault('noop')] })).sent('ready');
    expect(faults).toContain('network-loss');
    expect(faults).not.toContain('cpu-stress');
  });

  it('refuses a lease that is stopped, stale or out of reach', async () => {
    const [stopped, stale] = [rig.step({ faults: [PAUSE] }), rig.step({ faults: [PAUSE] })];
    stopped.stop();
    expect(await refusal(stopped)).toBe('stopped');
    stale.abandon();
    stale.renew(9000);
    expect(await refusal(stale)).toBe('lease-stale');
    rig.bucket.failing = /leases/;
    expect(await refusal(rig.step({ faults: [PAUSE] }))).toBe('lease-unreachable');
  });

  it.each([5000, -5000, -3_600_000])('refuses a clock that is %i ms behind', async (skewMs) => {
    rig.bucket.skewMs = skewMs;
    expect(await refusal(rig.step({ faults: [PAUSE] }))).toBe('clock-drift');
  });

  it('finds a clock that is only 800 ms ahead, before the injection or else during it', async () => {
    rig.bucket.skewMs = -800;
    const waiting = rig.step({ faults: [fault('noop')] }, 'preparing');
    await waiting.launch();
    expect(await waiting.report('refused')).toMatchObject({ code: 'clock-drift' });
    waiting.stop();
    rig.bucket.skewMs = 0;
    const running = await rig.inject({ faults: [fault('noop')] });
    rig.bucket.skewMs = -800;
    expect(await running.report('ended')).toMatchObject({ cause: 'error', detail: expect.stringContaining('ahead') });
  });

  it('waits while the lease is preparing, and injects nothing if it is stopped there', async () => {
    const victim = await idler(rig.host, 'victim');
    const step = rig.step({ faults: [PAUSE] }, 'preparing');
    await step.launch();
    await step.report('ready');
    await eventually(() => expect(rig.bucket.log.length).toBeGreaterThan(6));
    expect(await stateOf(rig.host, victim)).toBe('S');
    step.stop('refused');
    const ended = await step.report('ended');
    expect([ended.cause, ended.detail, ended.injectedAt]).toEqual(['stopped', 'refused', undefined]);
  });

  it('rides out a brief outage, and undoes when renewals stop', async () => {
    const victim = await idler(rig.host, 'victim');
    const step = await rig.inject({ faults: [PAUSE], leaseTimeoutMs: 4000 });
    for (const failing of [/./, undefined]) {
      Object.assign(rig.bucket, { failing, log: [] });
      await eventually(() => expect(rig.bucket.log.length).toBeGreaterThan(1));
    }
    expect(await stateOf(rig.host, victim)).toBe('T');
    step.abandon();
    expect(await step.report('ended')).toMatchObject({ cause: 'lease-lost', left: [] });
    expect(await stateOf(rig.host, victim)).toBe('S');
  });

  it('reports that cannot be sent delay no undo, and arrive later in order', async () => {
    const victim = await idler(rig.host, 'victim');
    rig.bucket.failing = /POST/;
    const step = rig.step({ faults: [PAUSE] });
    await step.launch();
    await eventually(async () => expect(await stateOf(rig.host, victim)).toBe('T'));
    step.stop('completed', true);
    await eventually(async () => expect(await stateOf(rig.host, victim)).toBe('S'));
    rig.bucket.failing = undefined;
    await step.report('recovered');
    const keys = [...rig.bucket.reports.keys()].filter((key) => key.includes(step.plan.runId));
    expect(keys.map((key) => key.split('/').at(-1))).toEqual(['ready', 'injected', 'ended', 'recovered']);
  });

  it('takes one run at a time, opens no port and shows no lease URL', async () => {
    const victim = await idler(rig.host, 'victim');
    const listening = await rig.host.sh('ss -Hltu');
    await rig.inject({ faults: [PAUSE] });
    const second = rig.step({ faults: [fault('noop')] });
    await second.launch();
    expect(await second.report('refused')).toMatchObject({ code: 'host-busy' });
    expect(await stateOf(rig.host, victim)).toBe('T');
    expect(await rig.host.sh('ss -Hltu')).toBe(listening);
    expect(JSON.stringify(await processesOn(rig.host))).not.toMatch(/leases|eyJ/);
  });
});
