import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { canTestFaults } from './support/needs.ts';
import { backTo, hostState, idler, killBoth, pidOf, processesOn, stateOf, wrapTool } from './support/observe.ts';
import { eventually, fault, useRig } from './support/rig.ts';

const FAULTS = [fault('process-pause', { process: 'victim' }), fault('network-loss', { percent: '100%' })];

/** Holds `nft` back at the first argument that starts this way, until /tmp/go exists. */
const stallAt = (word) =>
  `case $1 in ${word}*) touch /tmp/stalled; until [ -e /tmp/go ]; do sleep 0.02; done ;; esac; exec $real "$@"`;
const STALLS = { setup: '--check', injecting: 'table', undoing: 'delete' };

describe.runIf(canTestFaults())('whatever crashes', () => {
  const rig = useRig();

  async function arrange() {
    const victim = await idler(rig.host, 'victim');
    return { host: rig.host, victim, before: await hostState(rig.host) };
  }

  describe.each(['agent', 'watchdog', 'command'] as const)('SIGKILL on the %s', (who) => {
    it.each(['setup', 'ready', 'injecting', 'holding', 'undoing'])('in phase %s leaves nothing', async (phase) => {
      if (STALLS[phase]) await wrapTool(rig.host, 'nft', stallAt(STALLS[phase]));
      const { host, victim, before } = await arrange();
      const step = rig.step({ faults: FAULTS }, phase === 'ready' ? 'preparing' : 'live');
      const commandId = randomUUID();
      // The command is kept alive, so that there is a process group to kill.
      const command = host.runScript(`${step.launchScript()}\n${who === 'command' ? 'sleep 100' : ''}`, { commandId });
      if (phase === 'ready') await step.report('ready');
      if (phase === 'holding' || phase === 'undoing') await step.report('injected');
      if (phase === 'undoing') step.stop();
      if (STALLS[phase]) await eventually(() => host.sh('test -e /tmp/stalled'));
      const touched = phase !== 'setup' && phase !== 'ready';
      // The agent resumes the victim before its undo reaches the firewall.
      expect(await stateOf(host, victim)).toBe(touched && phase !== 'undoing' ? 'T' : 'S');
      expect((await host.sh('nft list tables')) !== '').toBe(phase === 'holding' || phase === 'undoing');

      if (who === 'command') await host.cancel(commandId);
      else await host.sh(`kill -KILL ${await pidOf(host, who)}`);
      await command;
      if (who === 'watchdog' && phase === 'setup') await step.report('ended');
      await host.sh('touch /tmp/go');
      if (who === 'command') {
        step.goLive();
        await step.report('injected');
        step.stop();
      }

      await backTo(host, before);
      if (who !== 'agent') {
        const cause = who === 'command' || phase === 'undoing' ? 'stopped' : 'error';
        expect(await step.report('ended')).toMatchObject({ cause, left: [] });
      }
      expect((await step.revert()).state).toBe(touched || who === 'command' ? 'clean' : 'untouched');
    });
  });

  it('the watchdog kills a frozen agent and undoes, though the lease is live', async () => {
    const { host, before } = await arrange();
    const step = await rig.inject({ faults: FAULTS, leaseTimeoutMs: 3000 });
    await host.sh(`kill -STOP ${await pidOf(host, 'agent')}`);
    await backTo(host, before);
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'watchdog' });
  });

  it("the watchdog keeps the fault's deadline when the lease would allow far longer", async () => {
    const { host, before } = await arrange();
    const faults = [fault('process-pause', { process: 'victim' }, 2500)];
    const step = await rig.inject({ faults, leaseTimeoutMs: 600_000 });
    await host.sh(`kill -STOP ${await pidOf(host, 'agent')}`);
    await backTo(host, before);
    expect(await step.revert()).toMatchObject({ word: 'watchdog' });
  });

  it('the agent undoes when its watchdog is frozen', async () => {
    const { host, before } = await arrange();
    const step = await rig.inject({ faults: FAULTS });
    await host.sh(`kill -STOP ${await pidOf(host, 'watchdog')}`);
    expect(await step.report('ended')).toMatchObject({ cause: 'error', detail: 'The watchdog was stopped' });
    await backTo(host, before);
  });

  it("the watchdog is outside the SSM Agent's and the agent's cgroups, and the stressor dies first", async () => {
    const { host } = rig;
    await rig.inject({ faults: [fault('cpu-stress', { cores: '1', load: '5%' })] });
    const place = (pid) => host.sh(`grep ^0:: /proc/${pid}/cgroup; cat /proc/${pid}/oom_score_adj`);
    // Lowering the score takes a capability that some machines withhold even from root.
    const lowest = await host.sh('{ echo -1000 >/proc/self/oom_score_adj; } 2>/dev/null; cat /proc/self/oom_score_adj');
    expect(await place(await pidOf(host, 'watchdog'))).toBe(`0::/squall/watchdog\n${lowest}`);
    const stressor = (await processesOn(host)).find(({ command }) => command.startsWith('stress-ng'));
    expect(await place(stressor.pid)).toMatch(/^0::\/squall\/faults\n/);
    const worker = (await processesOn(host)).findLast(({ command }) => command.startsWith('stress-ng'));
    expect(await place(worker.pid)).toBe('0::/squall/faults\n1000');
  });

  it('the revert document needs no agent, Node, bucket or free disk', async () => {
    const { host, victim, before } = await arrange();
    const step = await rig.inject({ faults: FAULTS });
    await killBoth(host);
    rig.bucket.failing = /./;
    await host.sh('mv /var/lib/squall/runtime /var/lib/hidden; cat /dev/zero >/var/lib/filler 2>/dev/null; true');
    try {
      expect(await host.sh('df --output=avail /var/lib | tail -1')).toBe('0');
      expect(await stateOf(host, victim)).toBe('T');
      expect(await step.revert()).toMatchObject({ state: 'clean', word: 'revert' });
      await backTo(host, before);
    } finally {
      await host.sh('rm /var/lib/filler; mv /var/lib/hidden /var/lib/squall/runtime');
    }
  });

  it('a full disk does not stop the undo, and refuses the next step', async () => {
    const { host, before } = await arrange();
    const step = await rig.inject({ faults: FAULTS });
    await host.sh('cat /dev/zero >/var/lib/filler 2>/dev/null; true');
    try {
      step.stop();
      expect(await step.report('ended')).toMatchObject({ cause: 'stopped', left: [] });
      const next = rig.step({ faults: FAULTS });
      await next.launch();
      expect(await next.report('refused')).toMatchObject({ code: 'no-space' });
      await backTo(host, before);
    } finally {
      await host.sh('rm /var/lib/filler');
    }
  });

  it('the next run first finishes an undo that nobody was left to run', async () => {
    const { host, victim } = await arrange();
    await rig.inject({ faults: FAULTS });
    await killBoth(host);
    await rig.inject({ faults: [fault('noop')] });
    expect(await stateOf(host, victim)).toBe('S');
  });

  it('a host that is cut off undoes by itself, and reports once it is back', async () => {
    const { host, victim } = await arrange();
    const step = await rig.inject({ faults: FAULTS, leaseTimeoutMs: 3000 });
    await host.act('cut-off');
    try {
      await eventually(async () => expect(await stateOf(host, victim)).toBe('S'));
    } finally {
      await host.act('reconnect');
    }
    expect(await step.report('ended')).toMatchObject({ cause: 'lease-lost', left: [] });
  });

  it('after a reboot only what is on disk is undone, and the step does not run again', async () => {
    const { host } = await arrange();
    const step = await rig.inject({ faults: [fault('noop'), ...FAULTS] });
    await host.act('reboot');
    await wrapTool(host, 'nft', 'touch /tmp/nft-ran');
    await host.sh(`test -e ${step.folder()}/noop`);
    expect((await step.launch()).state).toBe('started');
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'reboot' });
    await host.sh(`test ! -e ${step.folder()}/noop -a ! -e /tmp/nft-ran`);
  });
});
