import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { withStoppedThread } from '../../agent/ptrace.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { eventually } from '../agent/support/rig.ts';
import { requirement } from '../support/system-tools.ts';
import { acquireRegionIn } from './support/region-host.ts';
import { compileFixture } from './support/subject.ts';

const SIGRTMIN = 34;
const MODES = ['spin', 'read', 'nanosleep', 'sigsuspend'];
/** Before each of two writes, and before and after the registers change. */
const KILL_POINT_COUNT = 4;

const ignore = (): void => {};

async function startTarget(mode: string) {
  // The target must not be a child of this process, or libuv's waitpid would consume its ptrace stops.
  const program = compileFixture('thread-state.cc', 'thread-state', ['-O2']);
  const child = spawn('sh', ['-c', 'exec 3<&0; "$@" <&3 & echo $! >&2; wait', 'sh', program, mode], { detached: true });
  onTestFinished(() => void (child.exitCode === null && process.kill(-child.pid, 'SIGKILL')));
  const pid = Number(await once(child.stderr, 'data'));
  let [responseCount, expectedCount] = [0, 1];
  child.stdout.on('data', (bytes) => {
    responseCount += bytes.length;
  });
  const waitForResponses = (): Promise<void> => eventually(() => expect(responseCount).toBe(expectedCount));
  const sendSignal = (): void => {
    expectedCount++;
    process.kill(pid, SIGRTMIN);
  };
  await waitForResponses();
  return {
    pid,
    sendSignal,
    /** Sends `count` signals from another process. */
    async sendSignals(count: number): Promise<void> {
      expectedCount += count;
      await once(spawn('sh', ['-c', `for _ in $(seq ${count}); do kill -${SIGRTMIN} ${pid}; /bin/true; done`]), 'exit');
    },
    async expectResponsive(): Promise<void> {
      sendSignal();
      await waitForResponses();
      expect(readFileSync(`/proc/${pid}/status`, 'utf8')).toMatch(/State:\t[RS].*TracerPid:\t0\n/s);
    },
    countRegions: (): number => readFileSync(`/proc/${pid}/maps`, 'utf8').match(/ r-xp \w+ 00:00 0 *$/gm)?.length ?? 0,
  };
}

const canRun = requirement(process.arch === 'x64', 'an x86-64 machine') && canTestFaults({ 'g++': 'g++' });

describe.runIf(canRun)('allocating the stub region', () => {
  it.for(MODES)('leaves a thread in %s intact when the tracer is killed at any point', async (mode) => {
    const driver = join(import.meta.dirname, 'support/region-host.ts');
    for (let killPoint = 1; killPoint <= KILL_POINT_COUNT; killPoint++) {
      const target = await startTarget(mode);
      const { signal, stderr } = spawnSync(process.execPath, [driver, `${target.pid}`, `${killPoint}`]);
      expect(signal, String(stderr)).toBe('SIGKILL');
      await target.expectResponsive();
      await eventually(() => expect(target.countRegions()).toBe(killPoint === KILL_POINT_COUNT ? 1 : 0));
      expect(await acquireRegionIn(target.pid)).toBeGreaterThan(0);
      await target.expectResponsive();
      expect(target.countRegions()).toBe(1);
      process.kill(target.pid, 'SIGKILL');
    }
  });

  it.for(MODES)('delivers every signal that arrives while a thread in %s is stopped', async (mode) => {
    const target = await startTarget(mode);
    expect(await acquireRegionIn(target.pid, target.sendSignal)).toBeGreaterThan(0);
    await target.expectResponsive();
  });

  it('passes on the signals that it intercepts while it attaches', async () => {
    const { pid, sendSignals, expectResponsive } = await startTarget('spin');
    let isSending = true;
    const sent = sendSignals(2000).then(() => {
      isSending = false;
    });
    while (isSending) await withStoppedThread({ pid, tid: pid }, ignore, ignore).then(() => setImmediate());
    await sent;
    await expectResponsive();
  });

  it('skips a thread that is inside an rseq critical section', async () => {
    const { pid } = await startTarget('rseq');
    let skippedCount = 0;
    await eventually(async () => {
      if (!(await withStoppedThread({ pid, tid: pid }, ignore, ignore))) skippedCount++;
      expect(skippedCount).toBeGreaterThanOrEqual(5);
    });
  });

  it('allocates under a seccomp filter that forbids only writable code', async () => {
    const target = await startTarget('seccomp-allow');
    expect(await acquireRegionIn(target.pid)).toBeGreaterThan(0);
    await target.expectResponsive();
  });

  it('refuses a seccomp filter that would kill the process', async () => {
    const target = await startTarget('seccomp-kill');
    await expect(acquireRegionIn(target.pid)).rejects.toThrow(/seccomp filter .* denies the mmap call/);
    await target.expectResponsive();
  });

  it('refuses a seccomp filter that it cannot read', async () => {
    const target = await startTarget('seccomp-kill');
    const tracer = [process.execPath, `${import.meta.dirname}/support/region-host.ts`, String(target.pid)];
    const { stderr } = spawnSync('setpriv', ['--bounding-set=-sys_admin', ...tracer], { encoding: 'utf8' });
    expect(stderr).toMatch(/seccomp filter .* cannot be read/);
    await target.expectResponsive();
  });

  it('fails with the process intact when mmap fails', async () => {
    const target = await startTarget('read');
    execFileSync('prlimit', [`--pid=${target.pid}`, '--as=4096']);
    await expect(acquireRegionIn(target.pid)).rejects.toThrow(/did not map the stub's pages/);
    await target.expectResponsive();
    expect(target.countRegions()).toBe(0);
  });
});
