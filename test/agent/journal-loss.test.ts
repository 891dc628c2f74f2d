import { afterEach, describe, expect, it } from 'vitest';
import { canTestFaults } from './support/needs.ts';
import {
  backTo,
  hostState,
  idler,
  killBoth,
  pidOf,
  processesOn,
  simulateReboot,
  stateOf,
  webServer,
} from './support/observe.ts';
import { eventually, fault, useRig } from './support/rig.ts';

const PAUSE = fault('process-pause', { process: 'victim' });
const FILL = fault('disk-fill', { path: '/tmp', size: '2MiB' });
const createFaults = (durationMs = 90_000) =>
  [
    PAUSE,
    FILL,
    fault('network-loss', { percent: '100%', port: 9 }),
    fault('cpu-stress', { cores: 1, load: 1 }),
    fault('http-error', { port: 8081, status: 503 }),
  ].map((use) => ({ ...use, durationMs }));

const DISK_COPY = '/var/lib/squall/runs/*';
const BOTH_COPIES = `${DISK_COPY} /run/squall/runs/*`;
const DELETE_DISK = 'rm -rf /var/lib/squall || rm -rf /var/lib/squall';
const DELETE_BOTH = 'rm -rf /var/lib/squall /run/squall || rm -rf /var/lib/squall /run/squall';
const inEach = (directories, command) => `for directory in ${directories}; do cd $directory && ${command}; done`;
const FILE_DAMAGE = {
  'an empty journal': 'true >journal',
  'a journal without its last line': `sed -i '$d' journal`,
  'a journal with a changed word': `sed -i 's/rm -f\\|-delete/-true/; s/^entry/entri/' journal`,
  'a directory in place of the journal': 'rm journal && mkdir journal',
  'an empty undo.sh': 'true >undo.sh',
  'an undo.sh that skips the entries': `sed -i '/^eval/d' undo.sh`,
  'random bytes in every file': 'for file in *; do head -c 300 /dev/urandom >$file; done',
};

describe.runIf(canTestFaults())('a lost or damaged journal', () => {
  const rig = useRig();
  const restoreRuntime = () => rig.host.sh('mkdir -p /var/lib/squall && cp -a /var/lib/runtime /var/lib/squall/');
  afterEach(async () => {
    await restoreRuntime();
    await rig.host.sh('rm -rf /var/lib/runtime /var/lib/squall/runs/* /tmp/.squall-fill*');
  });

  async function inject(plan) {
    const { host } = rig;
    await host.sh('cp -a /var/lib/squall/runtime /var/lib/runtime');
    const targetPid = await idler(host, 'victim');
    if (plan.faults.some(({ type }) => type === 'http-error')) await webServer(host, 8081);
    const before = await hostState(host);
    const step = await rig.inject(plan);
    expect(await stateOf(host, targetPid)).toBe('T');
    const listFillFiles = () => host.sh('find /tmp -name ".squall-fill*"');
    expect(await listFillFiles()).not.toBe('');
    const expectRolledBack = async () => {
      await backTo(host, before);
      expect(await listFillFiles()).toBe('');
    };
    return { host, step, targetPid, expectRolledBack };
  }

  /** Stopping the agent first keeps it from repairing the damage. */
  async function damageThenKillAgent(command) {
    const pid = await pidOf(rig.host, 'agent');
    await rig.host.sh(`kill -STOP ${pid}; ${command}; kill -KILL ${pid}`);
  }

  it('A1: the agent holds every kind of fault until its normal end, and rolls it back', async () => {
    const { host, step, expectRolledBack } = await inject({ faults: createFaults(7000), recoverWithinMs: 1000 });
    await host.sh(DELETE_DISK);
    expect(await step.report('ended')).toMatchObject({ cause: 'duration', left: [] });
    await expectRolledBack();
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'agent' });
  });

  it('A1: the agent rolls back on a guard trip', async () => {
    const guards = [{ kind: 'tcp', host: '127.0.0.1', port: 8080, everyMs: 200, timeoutMs: 5000, failures: 1 }];
    const serverPid = await webServer(rig.host);
    const { host, step, targetPid } = await inject({ faults: [PAUSE, FILL], guards });
    await host.sh(`${DELETE_DISK}; kill -KILL ${serverPid}`);
    expect(await step.report('ended')).toMatchObject({ cause: 'guard', left: [] });
    expect(await stateOf(host, targetPid)).toBe('S');
    expect(await host.sh('ls -A /tmp')).not.toContain('.squall-fill');
  });

  it('A1: the agent rolls back on a tombstone, with both directories deleted', async () => {
    const { host, step, expectRolledBack } = await inject({ faults: createFaults() });
    await host.sh(DELETE_BOTH);
    step.stop();
    expect(await step.report('ended')).toMatchObject({ cause: 'stopped', left: [] });
    await expectRolledBack();
    expect((await step.revert()).state).toBe('clean');
  });

  it.each([
    ['both directories are deleted', DELETE_BOTH],
    ['every file has random bytes', inEach(BOTH_COPIES, FILE_DAMAGE['random bytes in every file'])],
  ])('A1: the watchdog rolls back when %s and the agent dies', async (_, command) => {
    const { step, expectRolledBack } = await inject({ faults: createFaults() });
    await damageThenKillAgent(command);
    await expectRolledBack();
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'watchdog' });
  });

  it('A1: the revert document rolls back from the mirror when the agent and the watchdog are dead', async () => {
    const { host, step, expectRolledBack } = await inject({ faults: createFaults() });
    await killBoth(host);
    await host.sh(DELETE_DISK);
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'revert' });
    await expectRolledBack();
  });

  it('A1: the private copy and the mirror also work where sh is bash', async () => {
    await rig.host.sh('mount --bind /bin/bash "$(realpath /bin/sh)"');
    const { host, step, expectRolledBack } = await inject({ faults: [PAUSE, FILL] });
    await host.sh(`cp -a /run/squall/runs /tmp/mirrors`);
    await damageThenKillAgent(DELETE_BOTH);
    await expectRolledBack();
    await host.sh('rm -r /run/squall/runs /var/lib/squall; mv /tmp/mirrors /run/squall/runs');
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'revert' });
  });

  it('A1: the agent rolls back when its directory is read-only', async () => {
    const { host, step, targetPid } = await inject({ faults: [PAUSE, FILL] });
    await host.sh('mount --bind -o ro /var/lib/squall /var/lib/squall');
    step.stop();
    expect(await step.report('ended')).toMatchObject({ left: [] });
    expect((await step.revert()).state).toBe('clean');
    await host.sh('umount -l /var/lib/squall');
    expect(await stateOf(host, targetPid)).toBe('S');
  });

  it('A1: the revert document responds dirty for each kind of damage until one copy is intact', async () => {
    const { host, step, targetPid, expectRolledBack } = await inject({ faults: [PAUSE, FILL] });
    await killBoth(host);
    await host.sh(`cp -a ${step.folder()} /tmp/intact`);
    const restore = (directories) => host.sh(inEach(directories, 'rm -rf ./* && cp -a /tmp/intact/. .'));
    for (const [damage, command] of Object.entries(FILE_DAMAGE)) {
      await restore(BOTH_COPIES);
      await host.sh(inEach(BOTH_COPIES, command));
      expect(await step.revert(), damage).toMatchObject({ state: 'dirty', text: expect.stringMatching(/^unknown/) });
    }
    expect(await stateOf(host, targetPid)).toBe('T');
    const nextStep = rig.step({ faults: [fault('noop')] });
    await nextStep.launch();
    expect(await nextStep.report('refused')).toMatchObject({ code: 'host-busy' });
    await restore(step.folder());
    expect((await step.revert()).state).toBe('clean');
    await expectRolledBack();
  });

  it('A1: without a journal, a running agent, a watchdog and the traces of a fault each make the host dirty', async () => {
    const { host, step } = await inject({ faults: createFaults() });
    await host.sh(`kill -STOP ${await pidOf(host, 'agent')} ${await pidOf(host, 'watchdog')}; ${DELETE_BOTH}`);
    expect(await step.revert()).toMatchObject({ state: 'dirty', text: expect.stringMatching(/agent.*watchdog/) });
    await killBoth(host);
    expect(await step.revert()).toMatchObject({ state: 'dirty', text: expect.stringMatching(/started.*nft/) });
  });

  it('A1: the agent rewrites the journal on disk, so a fill file is still removed after a reboot', async () => {
    const { host, step } = await inject({ faults: [PAUSE, FILL] });
    await host.sh(DELETE_DISK);
    await eventually(() => host.sh(`test -s ${step.folder()}/journal.sha256`));
    await killBoth(host);
    await simulateReboot(host, step.plan.runId);
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'reboot' });
    expect(await host.sh('ls -A /tmp')).not.toContain('.squall-fill');
  });

  it('A1: a second delivery after the deletion injects nothing, during the fault or after it', async () => {
    const { host, step, expectRolledBack } = await inject({ faults: [PAUSE, FILL], leaseTimeoutMs: 60_000 });
    const agentPid = await pidOf(host, 'agent');
    const listAgents = async () => (await processesOn(host)).filter(({ command }) => command.endsWith('.cjs inject'));
    await host.sh(`kill -STOP ${agentPid}; ${DELETE_BOTH}`);
    await restoreRuntime();
    expect((await step.launch()).state).toBe('started');
    await eventually(async () => expect(await listAgents()).toMatchObject([{ pid: agentPid }]));
    await host.sh(`test ! -e ${step.folder()}; kill -KILL ${agentPid}`);
    await expectRolledBack();

    await host.sh(DELETE_DISK);
    await restoreRuntime();
    expect(step.lease.state).toBe('live');
    expect((await step.launch()).state).toBe('started');
    await expectRolledBack();
    expect(step.sent('refused')).toBeUndefined();
  });
});
