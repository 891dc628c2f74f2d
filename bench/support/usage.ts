import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { Clock } from '../../shared/ports/clock.ts';

setFlagsFromString('--expose-gc');
// Otherwise the heap shrinks by unused code while it is being measured.
setFlagsFromString('--no-flush-bytecode');
const collectGarbage: () => void = runInNewContext('gc');

/** Of the main thread, so that neither other processes nor the compiler's threads count. */
function cpuMs(): number {
  // Linux brings a thread's count up to date only at a tick, or when the process's is read.
  process.cpuUsage();
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

export async function cpuMsOf(work: () => Promise<unknown>): Promise<number> {
  const before = cpuMs();
  await work();
  return cpuMs() - before;
}

/** V8 lets go of some of an earlier job's memory only after several, which would be taken off this job's peak. */
const SETTLING_COLLECTIONS = 8;

function heapMb(): number {
  collectGarbage();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

/** The most that the heap holds beyond what it held before, looked at on the given clock at growing intervals. */
export async function peakMbOf(clock: Clock, work: () => Promise<unknown>): Promise<number> {
  await clock.sleep(0);
  for (let round = 0; round < SETTLING_COLLECTIONS; round++) collectGarbage();
  const before = heapMb();
  const ended = new AbortController();
  const working = work().finally(() => ended.abort());
  let peak = before;
  for (let pauseMs = 2000; !ended.signal.aborted; pauseMs *= 1.5) {
    await clock.sleep(pauseMs, ended.signal);
    peak = Math.max(peak, heapMb());
  }
  await working;
  // Whatever still sleeps would stay in the heap until the next measure had begun.
  await clock.sleep(3_600_000);
  return peak - before;
}
