import { describe, expect, it } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { pidOf, stateOf } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { requirement } from '../support/system-tools.ts';
import { compileFixture, refusalOf, runToEnd, seenOn, startSubject, subjectProgram } from './support/subject.ts';

const canPatch = () =>
  requirement(process.arch === 'x64', 'an x86-64 machine') && canTestFaults({ 'g++': 'g++', gdb: 'gdb' });
const price = { process: 'subject', function: 'shop::price' };

describe.runIf(canPatch())('faults on native code', () => {
  const rig = useRig();
  const start = (flags?: string[]) => startSubject(rig.host, ['price'], flags);
  const sees = (value: number, file?: string) =>
    eventually(async () => expect(await seenOn(rig.host, file)).toMatchObject({ value }));
  const returnMinusOne = () => rig.inject({ faults: [fault('native-return', { ...price, value: -1 })] });
  const codeOf = (pid: number) =>
    rig.host.sh(`gdb -q -batch -p ${pid} -ex "x/16xb 'shop::price'" 2>&1 | grep '<_ZN4shop5price'`);

  faultSuite(rig, [
    {
      type: 'native-return',
      args: { ...price, value: '-1' },
      arrange: () => start(),
      observe: async (host) => (await seenOn(host)).value === -1,
      measured: /^[1-9]\d* of \d+ calls returned -1$/,
    },
    {
      name: 'native-delay, in a program without optimisation or a random address',
      type: 'native-delay',
      args: { ...price, delay: '250ms' },
      arrange: () => start(['-O0', '-no-pie']),
      observe: async (host) => (await seenOn(host)).ms >= 250,
      measured: /^[1-9]\d* of \d+ calls delayed by 250ms$/,
    },
  ]);

  it('moves a branch, a call that throws and code that threads linger in, one after another in one process', async () => {
    await start();
    for (const name of ['branches', 'calls_first', 'lingers']) {
      const args = { ...price, function: name, delay: '1ms', percent: name === 'lingers' ? '0.01%' : '50%' };
      expect(await runToEnd(rig, 'native-delay', args, 300)).toMatchObject({
        cause: 'duration',
        left: [],
        effects: [{ proven: true }],
      });
      await sees(42);
    }
  });

  it('fires for the share of calls that was asked', async () => {
    await start();
    const { effects } = await runToEnd(
      rig,
      'native-return',
      { ...price, function: 'lingers', value: -1, percent: 30 },
      300,
    );
    const [fired, calls] = effects[0].measured.match(/\d+/g).map(Number);
    expect(fired / calls).toBeCloseTo(0.3, 2);
  });

  it('proves nothing for a function that is never called', async () => {
    await start();
    const { effects } = await runToEnd(rig, 'native-return', { ...price, function: 'shop::tax(long)', value: 0 }, 200);
    expect(effects).toMatchObject([{ proven: false, measured: '0 of 0 calls returned 0' }]);
  });

  it('patches a library, and the undo lets go of calls that are waiting', async () => {
    await start();
    const step = await rig.inject({
      faults: [fault('native-delay', { ...price, function: 'getppid', library: 'libc', delay: '5m' })],
    });
    await rig.host.sh('sleep 0.1; rm /tmp/seen; sleep 0.3; [ ! -e /tmp/seen ]');
    step.stop();
    await sees(42);
  });

  it('is undone exactly by plain sh, also in a child forked meanwhile, when the agent and the watchdog die', async () => {
    const pid = await start();
    const before = await codeOf(pid);
    const step = await returnMinusOne();
    await rig.host.sh(`kill -USR1 ${pid}`);
    await sees(-1, '/tmp/seen-by-child');
    const ours = `${await pidOf(rig.host, 'agent')} ${await pidOf(rig.host, 'watchdog')}`;
    await rig.host.sh(`kill -STOP ${ours}; kill -KILL ${ours}`);
    await sees(-1);
    expect(await rig.host.sh(`sh ${step.folder()}/undo.sh`)).toBe('squall clean revert');
    await sees(42);
    await sees(42, '/tmp/seen-by-child');
    expect(await codeOf(pid)).toBe(before);
  });

  it('does not resume a process that someone else has stopped', async () => {
    const pid = await start();
    const step = await returnMinusOne();
    await rig.host.sh(`kill -STOP ${pid}`);
    expect(await step.revert()).toMatchObject({ state: 'clean' });
    expect(await stateOf(rig.host, pid)).toBe('T');
    await rig.host.sh(`kill -CONT ${pid}`);
    await sees(42);
  });

  it('patches a program that was deleted from disk, and says when it exits', async () => {
    await rig.host.sh(`cp ${subjectProgram()} /tmp/subject`);
    const pid = await rig.host.background(['/tmp/subject', 'price']);
    await sees(42);
    await rig.host.sh('rm /tmp/subject');
    const step = await returnMinusOne();
    await sees(-1);
    await rig.host.sh(`kill ${pid}`);
    expect(await step.report('ended')).toMatchObject({ cause: 'vanished', left: [] });
  });

  it('refuses at setup a process whose seccomp filter would kill it', async () => {
    const program = compileFixture('thread-state.cc', 'thread-state', ['-O2']);
    await rig.host.background(['sh', '-c', `sleep infinity | ${program} seccomp-kill >/tmp/started`]);
    await eventually(() => rig.host.sh('test -s /tmp/started'));
    const args = { process: 'thread-state', function: 'getppid', library: 'libc', value: 0 };
    expect((await refusalOf(rig, 'native-return', args)).reason).toMatch(/seccomp filter .* denies the mmap call/);
    await rig.host.sh('pgrep -x thread-state');
  });

  it('refuses what it cannot patch safely', async () => {
    await start();
    const reasons = {
      loops: /jumps back into its own first bytes/,
      tiny: /shorter than 5 bytes/,
      'shop::tax': /several functions.*tax\(int\)/,
      'no$(such) "name': /There is no function no\$\(such\) "name/,
    };
    for (const [name, reason] of Object.entries(reasons)) {
      expect((await refusalOf(rig, 'native-return', { ...price, function: name, value: 0 })).reason).toMatch(reason);
    }
  });
});
