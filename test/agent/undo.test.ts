import { describe, expect, it } from 'vitest';
import { canTestFaults } from './support/needs.ts';
import { backTo, hostState, idler, killBoth, pidOf, processesOn, stateOf, wrapTool } from './support/observe.ts';
import { eventually, fault, useRig } from './support/rig.ts';

const PAUSE = fault('process-pause', { process: 'victim' });
const LOSS = fault('network-loss', { percent: '100%' });

describe.runIf(canTestFaults())('undo', () => {
  const rig = useRig();

  it('an injection that fails half-way is undone, and frees the host', async () => {
    const { host } = rig;
    await wrapTool(
      host,
      'nft',
      'case $1 in table*) $real "$@"; echo out of memory >&2; exit 1 ;; esac; exec $real "$@"',
    );
    await idler(host, 'victim');
    const before = await hostState(host);
    const step = rig.step({ faults: [PAUSE, LOSS] });
    await step.launch();
    const detail = expect.stringContaining('out of memory');
    expect(await step.report('ended')).toMatchObject({ cause: 'error', detail, left: [] });
    await backTo(host, before);
    await rig.inject({ faults: [PAUSE] });
  });

  it('resumes paused processes and kills stressors without waiting for the script, which still gives the proof', async () => {
    const { host } = rig;
    await wrapTool(host, 'flock', 'while [ -e /tmp/starved ]; do sleep 0.05; done; exec $real "$@"');
    const victim = await idler(host, 'victim');
    const before = await hostState(host);
    const step = await rig.inject({ faults: [PAUSE, fault('cpu-stress', { cores: 1, load: 5 })] });
    const faulted = async () => [
      await stateOf(host, victim),
      (await processesOn(host)).some(({ command }) => command.startsWith('stress-ng')),
    ];
    expect(await faulted()).toEqual(['T', true]);
    await host.sh('touch /tmp/starved');
    step.stop();
    await eventually(async () => expect(await faulted()).toEqual(['S', false]));
    expect(step.sent('ended')).toBeUndefined();
    await host.sh('rm /tmp/starved');
    expect((await step.report('ended')).left).toEqual([]);
    await backTo(host, before);
  });

  it('names exactly what it could not undo, undoes the rest, keeps the host and tries again', async () => {
    const { host } = rig;
    await wrapTool(host, 'nft', '[ "$1" = delete ] && [ ! -e /tmp/mended ] && exit 0; exec $real "$@"');
    const victim = await idler(host, 'victim');
    const before = await hostState(host);
    const step = await rig.inject({ faults: [PAUSE, LOSS] });
    step.stop();
    const table = `nftables ${await host.sh('nft list tables')}`;
    expect((await step.report('ended')).left).toEqual([table]);
    expect(await stateOf(host, victim)).toBe('S');
    expect(await step.revert()).toMatchObject({ state: 'dirty', text: table, code: 1 });
    const next = rig.step({ faults: [PAUSE] });
    await next.launch();
    expect(await next.report('refused')).toMatchObject({ code: 'host-busy', reason: expect.stringContaining(table) });
    await host.sh('touch /tmp/mended');
    await backTo(host, before);
  });

  it("keeps other people's firewall rules, old and new", async () => {
    const { host } = rig;
    await host.sh('nft add table inet theirs');
    const step = await rig.inject({ faults: [LOSS] });
    await host.sh('nft add table inet theirs_too');
    step.stop();
    expect((await step.report('ended')).left).toEqual([]);
    expect(await host.sh('nft list tables')).toBe('table inet theirs\ntable inet theirs_too');
  });

  it('never resumes a process that someone else stopped, before or after', async () => {
    const { host } = rig;
    const [theirs, ours] = [await idler(host, 'victim a'), await idler(host, 'victim b')];
    await host.sh(`kill -STOP ${theirs}`);
    const step = await rig.inject({ faults: [PAUSE] });
    step.stop();
    await step.report('ended');
    expect([await stateOf(host, theirs), await stateOf(host, ours)]).toEqual(['T', 'S']);
    await host.sh(`kill -STOP ${ours}`);
    expect((await step.revert()).state).toBe('clean');
    expect(await stateOf(host, ours)).toBe('T');
  });

  it('does not resume a newcomer that has the same pid', async () => {
    const { host } = rig;
    const pid = await idler(host, 'victim');
    const step = await rig.inject({ faults: [PAUSE] });
    // To the undo, a pid with another start time is another process.
    await killBoth(host);
    await host.sh(`cd /run/squall/runs/${step.plan.runId}.0; sed -i -E 's/-- ${pid} [0-9]+/-- ${pid} 1/g' journal
      echo "$(wc -c <journal) $(sha256sum <journal | cut -c -64)" >journal.sha256`);
    expect((await step.revert()).state).toBe('clean');
    expect(await stateOf(host, pid)).toBe('T');
  });

  it('a revert ends a step whose lease is live', async () => {
    const victim = await idler(rig.host, 'victim');
    const step = await rig.inject({ faults: [PAUSE] });
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'revert' });
    expect(await stateOf(rig.host, victim)).toBe('S');
    expect(await step.report('ended')).toMatchObject({ cause: 'stopped', left: [] });
  });

  it('no change slips in after a revert that came in the middle of the injection', async () => {
    const { host } = rig;
    await wrapTool(
      host,
      'nft',
      'case $1 in table*) touch /tmp/stalled; (sleep 1; $real "$@") ; exit ;; esac; exec $real "$@"',
    );
    await idler(host, 'victim');
    const before = await hostState(host);
    const step = rig.step({ faults: [LOSS, PAUSE] });
    await step.launch();
    await eventually(() => host.sh('test -e /tmp/stalled'));
    expect((await step.revert()).state).toBe('clean');
    await step.report('ended');
    await backTo(host, before);
  });

  it('force kills a frozen agent and what has left the session of the fault', async () => {
    const { host } = rig;
    await wrapTool(host, 'stress-ng', 'setsid sleep 777 & exec $real "$@"');
    const before = await hostState(host);
    const step = await rig.inject({ faults: [fault('cpu-stress', { cores: '1', load: '5%' })] });
    await host.sh(`kill -STOP ${await pidOf(host, 'agent')}`);
    expect((await processesOn(host)).map(({ command }) => command)).toContain('sleep 777');
    expect(await step.revert(host, true)).toMatchObject({ state: 'clean', word: 'revert' });
    await backTo(host, before);
  });

  it('skips a last journal line that was cut short', async () => {
    const victim = await idler(rig.host, 'victim');
    const step = await rig.inject({ faults: [PAUSE] });
    await rig.host.sh(`printf "entry 2 0 boot 'half" | tee -a ${step.folder()}/journal /run/squall/runs/*/journal`);
    expect((await step.revert()).state).toBe('clean');
    expect(await stateOf(rig.host, victim)).toBe('S');
  });

  it('each fault of a step has its own duration', async () => {
    const { host } = rig;
    const victim = await idler(host, 'victim');
    const step = await rig.inject({ faults: [fault('noop', {}, 300), PAUSE] });
    await eventually(() => host.sh(`test ! -e ${step.folder()}/noop`));
    expect(await stateOf(host, victim)).toBe('T');
    step.stop();
    expect((await step.report('ended')).effects).toMatchObject([{ proven: true }, { proven: true }]);
    expect(await stateOf(host, victim)).toBe('S');
  });

  it('a stressor that dies ends the step as vanished', async () => {
    const step = await rig.inject({ faults: [fault('cpu-stress', { cores: '1', load: '5%' })] });
    const { pid } = (await processesOn(rig.host)).find(({ command }) => command.startsWith('stress-ng'));
    await rig.host.sh(`kill -KILL ${pid}`);
    expect(await step.report('ended')).toMatchObject({ cause: 'vanished', left: [] });
    expect((await processesOn(rig.host)).filter(({ command }) => command.includes('stress-ng'))).toEqual([]);
  });

  it('prunes old state, but not a journal that may still be needed', async () => {
    const { host } = rig;
    await host.sh(`cd /var/lib/squall; mkdir -p runs/old runs/recent reverted/old runtime/old; touch agent/old.cjs`);
    const step = await rig.inject({ faults: [fault('noop')] });
    await host.sh(`cd /var/lib/squall; mkdir runs/dirty; echo entry >runs/dirty/journal
      touch -d '8 days ago' runs/old runs/dirty reverted/old runtime/* agent/*`);
    step.stop();
    await eventually(() => host.sh('! ls -d /var/lib/squall/*/old*'));
    await host.sh('cd /var/lib/squall; ls runs/recent agent/*.cjs runtime/*/node && rm -r runs/dirty');
  });
});
