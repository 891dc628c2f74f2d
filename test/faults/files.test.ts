import { describe, expect, it } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { processesOn } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { refusalOf, runToEnd, seenOn, startSubject } from './support/subject.ts';

const FOLDER = `/tmp/it's $(a) folder`;
const ENOSPC = 28;

async function startOnFile(host) {
  await host.exec(['sh', '-c', 'mkdir "$1" && ln -s "$1" /tmp/link', 'sh', FOLDER]);
  return startSubject(host, ['file', `${FOLDER}/data`]);
}

describe.runIf(canTestFaults({ strace: 'strace', 'g++': 'g++' }))('faults on files', () => {
  const rig = useRig();
  const failWrites = { process: 'subject', path: '/tmp/link', operations: 'write', errno: ENOSPC };

  faultSuite(rig, [
    {
      type: 'io-delay',
      args: { process: 'subject', path: `${FOLDER}/data`, recursive: false, operations: ['read'], delay: '300ms' },
      arrange: startOnFile,
      observe: async (host) => (await seenOn(host)).ms >= 300,
      measured: /^(\d+) of \1 calls delayed, taking [3-9]\d\dms$/,
    },
    {
      name: 'io-error, on a folder behind a link',
      type: 'io-error',
      args: failWrites,
      arrange: startOnFile,
      async observe(host) {
        const { value, other } = await seenOn(host);
        expect(other).toBe(0);
        return value === ENOSPC;
      },
      measured: /^(\d+) of \1 calls failed with ENOSPC$/,
    },
  ]);

  it('fails only the share of calls that was asked', async () => {
    await startOnFile(rig.host);
    const { effects } = await runToEnd(rig, 'io-error', { ...failWrites, percent: '25%' }, 2000);
    const [failed, calls] = effects[0].measured.match(/\d+/g).map(Number);
    expect(calls).toBe(4 * failed);
  });

  it("spares a folder's files unless it is recursive", async () => {
    const pid = await startOnFile(rig.host);
    const step = rig.step({ faults: [fault('io-error', { ...failWrites, recursive: false })] });
    await step.launch();
    await eventually(() => rig.host.sh(`grep -q '^TracerPid:.[1-9]' /proc/${pid}/status`));
    // The first reading may be of a write from before the tracer came.
    await seenOn(rig.host);
    expect(await seenOn(rig.host)).toMatchObject({ value: 0 });
    expect(await step.revert()).toMatchObject({ state: 'clean' });
  });

  it('proves nothing when no call matches', async () => {
    await startOnFile(rig.host);
    const { effects } = await runToEnd(rig, 'io-error', { ...failWrites, operations: 'sync' }, 400);
    expect(effects).toMatchObject([{ proven: false, measured: 'no call was affected' }]);
  });

  it('lets the program go on when strace is killed in the middle of a delay', async () => {
    await startOnFile(rig.host);
    const step = rig.step({ faults: [fault('io-delay', { process: 'subject', path: FOLDER, delay: '5m' })] });
    await step.launch();
    await eventually(async () =>
      expect(await processesOn(rig.host)).toContainEqual(expect.objectContaining({ state: 't' })),
    );
    const tracer = (await processesOn(rig.host)).find(({ command }) => command.startsWith('strace'));
    await rig.host.sh(`kill -KILL ${tracer.pid}`);
    expect(await step.report('ended')).toMatchObject({ cause: 'vanished', left: [] });
    expect(await seenOn(rig.host)).toMatchObject({ value: 0 });
  });

  it('refuses a missing path, and a process that someone else traces', async () => {
    const pid = await startOnFile(rig.host);
    expect((await refusalOf(rig, 'io-error', { ...failWrites, path: '/tmp/nothing' })).reason).toMatch(
      /no \/tmp\/nothing/,
    );
    await rig.host.background(['strace', '-p', String(pid)]);
    await eventually(() => rig.host.sh(`grep 'TracerPid:.[1-9]' /proc/${pid}/status`));
    expect((await refusalOf(rig, 'io-error', failWrites)).reason).toMatch(/is tracing subject/);
  });
});
