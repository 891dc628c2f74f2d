import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { wrapTool } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { requirement } from '../support/system-tools.ts';
import { compileFixture, seenOn, startSubject, subjectProgram } from './support/subject.ts';

const NO_PADDING = ['-T', join(import.meta.dirname, 'support/no-padding.ld'), '-Wl,-z,separate-code'];
const price = { process: 'subject', function: 'shop::price' };

/** The number of unused bytes in the last page of the executable segment, and in that of the last writable one. */
function getPaddingBytes(file: string): number[] {
  const headers = execFileSync('readelf', ['-lW', file], { encoding: 'utf8' });
  const segments = [...headers.matchAll(/LOAD +\S+ (\S+) \S+ \S+ (\S+) (...)/g)];
  return ['R E', 'RW '].map((expectedFlags) => {
    const [, address, size] = segments.findLast(([, , , flags]) => flags === expectedFlags);
    return (4096 - ((Number(address) + Number(size)) % 4096)) % 4096;
  });
}

const canRun =
  requirement(process.arch === 'x64', 'an x86-64 machine') &&
  canTestFaults({ 'g++': 'g++', 'redis-server': 'redis-server' });

describe.runIf(canRun)('native faults on differently built programs', () => {
  const rig = useRig();

  /** Injects one fault, waits until `isAffected`, stops the step, and waits until the effect is gone. */
  async function expectFaultAndRecovery(type: string, args: object, isAffected: () => Promise<boolean>): Promise<void> {
    const waitForEffect = (expected: boolean): Promise<void> =>
      eventually(async () => expect(await isAffected()).toBe(expected));
    await waitForEffect(false);
    const step = await rig.inject({ faults: [fault(type, args)] });
    await waitForEffect(true);
    step.stop();
    expect(await step.report('ended')).toMatchObject({ left: [] });
    await waitForEffect(false);
  }

  const returnsMinusOne = async (): Promise<boolean> => (await seenOn(rig.host)).value === -1;

  async function expectBothFaults(): Promise<void> {
    const isDelayed = async (): Promise<boolean> => (await seenOn(rig.host)).ms >= 250;
    await expectFaultAndRecovery('native-delay', { ...price, delay: '250ms' }, isDelayed);
    await expectFaultAndRecovery('native-return', { ...price, value: -1 }, returnsMinusOne);
  }

  it.for(['-O2 -fPIE -pie -fcf-protection=full', '-O0 -no-pie -fcf-protection=none', '-O2 -static'])(
    'patches a program with no padding, built with %s',
    async (options) => {
      const flags = [...options.split(' '), ...NO_PADDING];
      expect(getPaddingBytes(subjectProgram(flags))).toEqual([0, 0]);
      await startSubject(rig.host, ['price'], flags);
      await expectBothFaults();
    },
  );

  it.for(['nm', 'objdump'])(
    'patches the other processes when one exits just before %s reads its file',
    async (tool) => {
      await startSubject(rig.host, ['price']);
      await startSubject(rig.host, ['price']);
      const killFirstTarget = `if mkdir /tmp/killed 2>/dev/null; then
        pid=$(echo "$*" | grep -o '/proc/[0-9]*' | cut -d/ -f3); kill -KILL "$pid"
        while [ -e "/proc/$pid/root" ]; do sleep 0.01; done
      fi; exec "$real" "$@"`;
      await wrapTool(rig.host, tool, killFirstTarget);
      await expectFaultAndRecovery('native-return', { ...price, value: -1 }, returnsMinusOne);
      await eventually(async () => expect(await rig.host.sh('pgrep -c -x subject')).toBe('1'));
    },
  );

  it('patches a shared library with no padding', async () => {
    const library = compileFixture('subject.cc', 'libsubject.so', ['-O2', '-shared', '-fPIC', ...NO_PADDING]);
    expect(getPaddingBytes(library)).toEqual([0, 0]);
    await rig.host.background([compileFixture('launcher.cc', 'subject', [library]), 'price']);
    await expectBothFaults();
  });

  it('patches a program whose code shares a segment with its headers', async () => {
    await startSubject(rig.host, ['price'], ['-Os', '-Wl,-z,noseparate-code']);
    await expectBothFaults();
  });

  it('maps one region for repeated faults, and leaves the rest of the address space alone', async () => {
    const pid = await startSubject(rig.host, ['price']);
    const listCodeMappings = async (): Promise<string[]> =>
      (await rig.host.sh(`grep '^[^ ]* ..x' /proc/${pid}/maps`)).split('\n');
    const before = await listCodeMappings();
    for (let count = 0; count < 3; count++) {
      await expectFaultAndRecovery('native-return', { ...price, value: -1 }, returnsMinusOne);
    }
    const after = await listCodeMappings();
    expect(after).toHaveLength(before.length + 1);
    expect(after).toEqual(expect.arrayContaining(before));
  });

  it("delays one command of Debian's Redis, as its client observes", async () => {
    await rig.host.background(['redis-server', '--bind', '127.0.0.1', '--save', '']);
    const isDelayed = async (): Promise<boolean> => {
      const startMs = performance.now();
      expect(await rig.host.sh('redis-cli echo hello')).toBe('hello');
      return performance.now() - startMs >= 1000;
    };
    await expectFaultAndRecovery('native-delay', { port: 6379, function: 'echoCommand', delay: '1s' }, isDelayed);
  });
});
