import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { eventually, fault } from '../agent/support/rig.ts';
import { standInPod } from '../agent/support/stand-in-pod.ts';
import { requirement } from '../support/system-tools.ts';
import { useRigWithVolume } from './support/loop-volume.ts';
import { seenOn, subjectProgram } from './support/subject.ts';

const runnable =
  canTestFaults({ 'mkfs.ext4': 'e2fsprogs', 'g++': 'g++', strace: 'strace' }) &&
  requirement(existsSync('/dev/loop-control'), 'loop devices');

describe.runIf(runnable)('disk and native faults in a container', () => {
  const { rig, volume } = useRigWithVolume();
  const [process, path] = ['worker', `${volume}/data`];
  const isSlow = async () => (await seenOn(rig.host)).ms >= 150;
  const hasFile = async () => (await rig.host.sh(`ls -A ${volume}`)).includes('.squall-io');
  const returnsMinusOne = async () => (await seenOn(rig.host)).value === -1;

  it.for([
    ['disk-io-stress', { path: volume }, ['price'], hasFile],
    ['disk-throttle', { path, process, write: '256KiB/s' }, ['disk', path], isSlow],
    ['io-delay', { path, process, operations: 'read', delay: '200ms' }, ['file', path], isSlow],
    ['native-return', { process, function: 'shop::price', value: -1 }, ['price'], returnsMinusOne],
  ] as const)('%s takes effect, is proven and is undone', async ([type, args, task, observe], { skip }) => {
    skip(type === 'native-return' && globalThis.process.arch !== 'x64');
    skip(type === 'disk-throttle' && !existsSync('/sys/fs/cgroup/blkio'));
    const { scope } = await standInPod(rig.host, 'pod', { argv: [subjectProgram(), ...task] });
    const sees = (effect: boolean) => eventually(async () => expect(await observe()).toBe(effect));
    await sees(false);
    const step = rig.stepIn([scope], { faults: [fault(type, args, 2500)] });
    await step.launch();
    await sees(true);
    expect(await step.report('ended', scope)).toMatchObject({ left: [], effects: [{ proven: true }] });
    await sees(false);
  });
});
