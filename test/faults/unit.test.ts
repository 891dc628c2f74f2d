import { describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { idler, stateOf } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { refusalOf, runToEnd } from './support/subject.ts';

describe.runIf(canTestFaults({ systemctl: 'systemd' }))('picking processes by unit', () => {
  const rig = useRig();

  /** Two processes with one command line, in cgroups named as systemd would. */
  async function startTwins() {
    const start = async (unit: string) => {
      const pid = await idler(rig.host, 'worker');
      const slice = 'cd /sys/fs/cgroup; [ ! -d unified ] || cd unified; cd system.slice';
      await rig.host.sh(`${slice}; mkdir ${unit}; echo ${pid} >${unit}/cgroup.procs`);
      return pid;
    };
    const pids = [await start('orders.service'), await start('old-orders.service')];
    return () => Promise.all(pids.map((pid) => stateOf(rig.host, pid)));
  }

  it('pauses, resumes and kills only those in the unit', async () => {
    const states = await startTwins();
    const step = await rig.inject({ faults: [fault('process-pause', { unit: 'orders' })] });
    expect(await states()).toEqual(['T', 'S']);
    await step.revert();
    await eventually(async () => expect(await states()).toEqual(['S', 'S']));
    await runToEnd(rig, 'process-kill', { unit: 'orders.service', process: 'worker' }, 100);
    expect(await states()).toEqual([undefined, 'S']);
  });

  it('refuses service-stop where systemd does not run', async () => {
    expect((await refusalOf(rig, 'service-stop', { unit: 'orders' })).reason).toMatch(/systemd does not run/);
  });
});
