import { describe, expect, it } from 'vitest';
import { systemTools } from '../support/system-tools.ts';
import { canTestFaults } from './support/needs.ts';
import { idler, nodeOn, processesOn, reaches, stateOf, webServer, wrapTool } from './support/observe.ts';
import { eventually, fault, useRig } from './support/rig.ts';

describe.runIf(canTestFaults())('what a fault reaches', () => {
  const rig = useRig(2);

  it('of processes that differ in one argument, only one dies', async () => {
    const pids = [];
    for (const name of ['worker --id 1', 'worker --id 10', 'worker --id 2']) pids.push(await idler(rig.host, name));
    await rig.inject({ faults: [fault('process-kill', { process: 'worker --id 1' })] });
    expect(await Promise.all(pids.map((pid) => stateOf(rig.host, pid)))).toEqual([undefined, 'S', 'S']);
  });

  it("never matches pid 1, the SSM Agent, the command's shell, the agent or its watchdog", async () => {
    const init = (await processesOn(rig.host)).find(({ pid }) => pid === 1);
    for (const process of [init.command, 'amazon-ssm-agent', 'node', 'watchdog.sh', 'timeout', 'sh']) {
      const step = rig.step({ faults: [fault('process-kill', { process })] });
      // The command's shell stays, to be there when the agent looks.
      await rig.host.runScript(`${step.launchScript()}\nsleep 0.5`);
      expect(await step.report('refused'), process).toMatchObject({ code: 'no-match' });
    }
  });

  it('a fault with no effect is not proven', async () => {
    await wrapTool(rig.host, 'stress-ng', 'exec sleep 100');
    await rig.host.background(['sh', '-c', 'trap "" TERM; exec sleep 4321']);
    const faults = [
      fault('cpu-stress', {}, 600),
      fault('network-loss', { percent: '100%', port: '9999' }, 600),
      fault('process-kill', { process: 'sleep 4321', signal: 'TERM' }, 600),
    ];
    const { effects } = await (await rig.inject({ faults })).report('ended');
    expect(effects.map(({ proven }) => proven)).toEqual([false, false, false]);
  });

  it('total loss spares the agent and the SSM Agent by cgroup, and nobody else who uses their addresses', async () => {
    const [host, peer] = rig.hosts;
    await webServer(peer);
    const guard = { kind: 'tcp', host: peer.address, port: 8080, everyMs: 100, timeoutMs: 2000, failures: 1 };
    const step = await rig.inject({ faults: [fault('network-loss', { percent: '100%' })], guards: [guard] });
    await host.sh('ip neigh flush all');
    expect((await host.runScript(`curl -sf -m 10 -o /dev/null ${rig.url}/agent`)).code).toBe(0);
    expect((await host.exec(['timeout', '1', 'curl', '-sf', `${rig.url}/agent`])).code).not.toBe(0);
    expect(await reaches(host, peer)).toBe(false);
    step.stop();
    expect(await step.report('ended')).toMatchObject({ cause: 'stopped', left: [] });
  });

  it('drops the share that was asked, on that port alone', async () => {
    const [host, peer] = rig.hosts;
    await webServer(host);
    const count = `let n = 0; require('dgram').createSocket({ type: 'udp4', recvBufferSize: 1e6 })
      .on('message', () => require('fs').writeFileSync('/tmp/received', String(++n))).bind(9000)`;
    await host.background([nodeOn(host), '-e', count]);
    await eventually(() => host.sh('ss -Hlun | grep :9000'));
    const step = await rig.inject({ faults: [fault('network-loss', { percent: '30%', port: '9000' }, 9000)] });
    expect(await reaches(peer, host)).toBe(true);
    const send = `for i in {1..20}; do for j in {1..25}; do echo >/dev/udp/${host.address}/9000; done; sleep 0.03; done`;
    await peer.exec(['bash', '-c', send]);
    const [{ measured }] = (await step.report('ended')).effects;
    const lost = 500 - Number(await host.sh('cat /tmp/received'));
    expect(measured).toContain(`(${lost} of 500)`);
    expect(Math.abs(lost - 150)).toBeLessThan(55);
  });

  it('without cgroups, loss must be confined to a port that Squall does not use', async () => {
    const [host, peer] = rig.hosts;
    await webServer(host);
    await host.sh('mount -t tmpfs -o ro hidden /sys/fs/cgroup');
    // As on a host that never had any: no process is in the SSM Agent's unit.
    const launch = async (args) => {
      const step = rig.step({ faults: [fault('network-loss', { percent: '100%', ...args })] });
      await host.exec(['sh', '-c', step.launchScript()], { env: { AWS_SSM_INSTANCE_ID: host.id } });
      return step;
    };
    for (const args of [{}, { port: '443' }]) {
      expect(await (await launch(args)).report('refused')).toMatchObject({ code: 'unsupported' });
    }
    const trapped = rig.step({ faults: [fault('noop')] });
    await trapped.launch();
    expect(await trapped.report('refused')).toMatchObject({ code: 'no-watchdog' });
    await (await launch({ port: '8080' })).report('injected');
    expect(await reaches(peer, host)).toBe(false);
  });
});

describe.runIf(systemTools({ curl: 'curl', ps: 'procps' }))('on hosts that are only process trees', () => {
  const rig = useRig(2, { isolation: 'processes' });

  it("a process fault stays inside its own host's tree, and no other family is offered", async () => {
    const name = `victim-${process.pid}`;
    const pids = await Promise.all(rig.hosts.map((host) => idler(host, name)));
    const states = () => Promise.all(pids.map((pid) => stateOf(rig.host, pid)));
    const step = await rig.inject({ faults: [fault('process-pause', { process: name })] });
    expect(await states()).toEqual(['T', 'S']);
    step.stop();
    await step.report('ended');
    expect(await states()).toEqual(['S', 'S']);
    expect(step.sent('ready').faults).not.toContain('network-loss');
    expect(step.sent('ready').faults).not.toContain('cpu-stress');
  });
});
