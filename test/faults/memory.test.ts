import { describe, expect, it } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { idler, nodeOn, stateOf } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { refusalOf } from './support/subject.ts';

const MIB = 2 ** 20;

describe.runIf(canTestFaults())('memory-stress', () => {
  const rig = useRig();
  const inCgroup = (v1: string, v2: string) =>
    rig.host.sh(`cd /sys/fs/cgroup; if [ -d memory ]; then cd memory; ${v1}; else ${v2}; fi`);
  const usedMib = async () =>
    Number(
      await inCgroup('grep -w total_rss memory.stat | cut -d" " -f2', 'grep -w anon memory.stat | cut -d" " -f2'),
    ) / MIB;

  /** The host's own cgroup, which the sandbox made. */
  const limitTo = (mib: number) =>
    inCgroup(
      `echo ${mib * MIB} >memory.limit_in_bytes; echo 0 >memory.swappiness`,
      `echo ${mib * MIB} >memory.max; echo 0 >memory.swap.max`,
    );

  faultSuite(rig, [
    {
      type: 'memory-stress',
      args: { size: '200MiB' },
      observe: async () => (await usedMib()) > 200,
      measured: /^20\d(\.\d+)?MiB resident, memory \d+% full$/,
      // A virtual machine is slow to touch memory for the first time.
      durationMs: 4000,
    },
  ]);

  it('keeps headroom under a cgroup limit, dies first when the application grows, and says so', async () => {
    await limitTo(300);
    const bystander = await idler(rig.host, 'amazon-ssm-agent');
    const step = await rig.inject({ faults: [fault('memory-stress', { size: '2GiB' })] });
    await eventually(async () => expect(await usedMib()).toBeGreaterThan(200));
    expect(await usedMib()).toBeLessThan(250);
    expect(step.sent('ended')).toBeUndefined();

    const grown = await rig.host.exec([nodeOn(rig.host), '-p', `Buffer.alloc(${200 * MIB}, 1).length`]);
    expect(grown).toMatchObject({ code: 0, stdout: `${200 * MIB}\n` });
    expect(await step.report('ended')).toMatchObject({
      cause: 'vanished',
      detail: expect.stringMatching(/stress-ng .* before its time/),
      effects: [{ asked: '2GiB resident', measured: expect.stringMatching(/would not leave the headroom of 64MiB/) }],
      left: [],
    });
    expect(await stateOf(rig.host, bystander)).toBe('S');
  });

  it('takes a percentage of the cgroup limit, and refuses one that is reached already', async () => {
    await limitTo(300);
    expect((await refusalOf(rig, 'memory-stress', { percent: 1 })).reason).toMatch(/% full already/);
    await rig.inject({ faults: [fault('memory-stress', { percent: '60%' })] });
    await eventually(async () => expect(await usedMib()).toBeGreaterThan(140));
    expect(await usedMib()).toBeLessThan(195);
  });
});
