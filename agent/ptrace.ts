import { setTimeout as sleep } from 'node:timers/promises';
import type { StoppedThread, ThreadId } from '../shared/faults/host.ts';
import { readBytes } from './bytes.ts';
import { invokeSyscall } from './syscall.ts';

// System call numbers and struct offsets are those of x86-64.
const [SYS_PTRACE, SYS_WAITID] = [101, 247];
const [GETREGS, SETREGS, DETACH, SEIZE, INTERRUPT] = [12, 13, 17, 0x4206, 0x4207];
const [SECCOMP_GET_FILTER, GET_RSEQ_CONFIGURATION] = [0x420c, 0x420f];
const [REGISTERS_BYTES, RIP_OFFSET, RSP_OFFSET] = [216, 128, 152];
const [P_PID, WNOHANG, WEXITED, WNOWAIT, WALL, CLD_TRAPPED] = [1, 1, 4, 0x1000000, 0x40000000, 4];
/** SIGTRAP with PTRACE_EVENT_STOP. */
const INTERRUPT_STATUS = 0x8005;
const STOP_TIMEOUT_MS = 500;

const ptrace = (request: number, tid: number, address = 0, data: number | Buffer = 0): number =>
  invokeSyscall(SYS_PTRACE, request, tid, address, data);
const readAddress = (bytes: Buffer | undefined, offset = 0): number => Number(bytes?.readBigUInt64LE(offset) ?? 0);

function readSeccompFilters(tid: number): Buffer[] {
  const filters: Buffer[] = [];
  for (;;) {
    const instructionCount = ptrace(SECCOMP_GET_FILTER, tid, filters.length);
    if (instructionCount <= 0) return filters;
    const filter = Buffer.alloc(instructionCount * 8);
    if (ptrace(SECCOMP_GET_FILTER, tid, filters.length, filter) < 0) return filters;
    filters.push(filter);
  }
}

/** The kernel aborts an rseq critical section only if the thread resumes inside it. */
function isInRseqSection(tid: number, instructionPointer: number): boolean {
  const read = (address: number, length: number): Buffer | undefined => readBytes(`/proc/${tid}/mem`, address, length);
  const configuration = Buffer.alloc(24);
  ptrace(GET_RSEQ_CONFIGURATION, tid, configuration.length, configuration);
  const rseqAddress = readAddress(configuration);
  const sectionAddress = rseqAddress && readAddress(read(rseqAddress + 8, 8));
  const section = sectionAddress ? read(sectionAddress, 24) : undefined;
  const offset = instructionPointer - readAddress(section, 8);
  return offset >= 0 && offset < readAddress(section, 16);
}

/** Undefined if the thread was killed, or must resume where it is. */
function getStoppedThread(tid: number, assertWritable: () => void): StoppedThread | undefined {
  const registers = Buffer.alloc(REGISTERS_BYTES);
  if (ptrace(GETREGS, tid, 0, registers) < 0) return undefined;
  const instructionPointer = readAddress(registers, RIP_OFFSET);
  if (isInRseqSection(tid, instructionPointer)) return undefined;
  return {
    instructionPointer,
    stackPointer: readAddress(registers, RSP_OFFSET),
    readSeccompFilters: () => readSeccompFilters(tid),
    redirect(target) {
      assertWritable();
      registers.writeBigUInt64LE(BigInt(target.instructionPointer), RIP_OFFSET);
      registers.writeBigUInt64LE(BigInt(target.stackPointer), RSP_OFFSET);
      ptrace(SETREGS, tid, 0, registers);
    },
  };
}

/** Detaches at the thread's next stop, or reaps it if it exits first. Its parent cannot reap it before the tracer has. */
async function detachAtNextStop({ pid, tid }: ThreadId, onInterrupt: () => void): Promise<void> {
  let failure: { error: unknown } | undefined;
  for (let intervalMs = 1; ; intervalMs = Math.min(intervalMs + 1, 20)) {
    const info = Buffer.alloc(128);
    const wait = (id: number, flags: number): boolean =>
      invokeSyscall(SYS_WAITID, P_PID, id, info, WEXITED | WNOHANG | WALL | flags) === 0;
    // WNOWAIT leaves an intercepted signal with the thread, so it is still delivered if the agent is killed now.
    // A thread that calls execve takes `pid` as its id.
    const traceeId = [tid, pid].find((id) => wait(id, WNOWAIT));
    if (traceeId === undefined) break;
    const [code, status] = [info.readInt32LE(8), info.readInt32LE(24)];
    if (code === CLD_TRAPPED) {
      try {
        if (status === INTERRUPT_STATUS && traceeId === tid) onInterrupt();
      } catch (error) {
        failure = { error };
      }
      // This fails only if the thread was killed meanwhile. A status above 0xff is an event, not a signal to deliver.
      if (ptrace(DETACH, traceeId, 0, status > 0xff ? 0 : status) === 0) break;
    } else if (code !== 0) wait(traceeId, 0);
    else await sleep(intervalMs, undefined, { ref: false });
  }
  if (failure) throw failure.error;
}

/**
 * Implements `Host.withStoppedThread`. It sets no breakpoint, single step or PTRACE_O_EXITKILL, and queues no signal,
 * so the thread simply resumes if the agent is killed.
 */
export async function withStoppedThread(
  id: ThreadId,
  callback: (thread: StoppedThread) => void,
  assertWritable: () => void,
): Promise<boolean> {
  if (process.arch !== 'x64') throw new Error(`Cannot stop thread ${id.tid}: arch=${process.arch} is not x64.`);
  if (ptrace(SEIZE, id.tid) < 0) return false;
  ptrace(INTERRUPT, id.tid);
  let [timedOut, called] = [false, false];
  // A running thread cannot be detached, so this continues in the background after the timeout.
  const detached = detachAtNextStop(id, () => {
    const thread = timedOut ? undefined : getStoppedThread(id.tid, assertWritable);
    called = thread !== undefined;
    if (thread) callback(thread);
  });
  const timeout = Promise.withResolvers<void>();
  using _timer = setTimeout(timeout.resolve, STOP_TIMEOUT_MS);
  await Promise.race([detached, timeout.promise]);
  timedOut = true;
  return called;
}
