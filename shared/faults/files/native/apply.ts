import type { Host } from '../../host.ts';
import { statusField } from '../targets.ts';
import { holds, memoryOf, type Patch, type Placed } from './patch.ts';

const ATTEMPTS = 40;
const STOP_LIMIT_MS = 500;
/** How far up a thread's stack to look for the place that a signal handler will return to. */
const STACK_BYTES = 64 * 1024;

/** Each thread's stack pointer and instruction pointer, once none can run. */
function restingThreads(host: Host, { process: { pid } }: Patch): { stack: number; next: number }[] | undefined {
  const threads = host.list(`/proc/${pid}/task`).map((id) => ({
    state: statusField(host, { pid: Number(id) }, 'State')?.[0] ?? 'X',
    registers: host.read(`/proc/${pid}/task/${id}/syscall`)?.trim().split(' ').slice(-2).map(Number) ?? [],
  }));
  const live = threads.filter(({ state }) => !'XZ'.includes(state));
  // A thread that waits for a disk stops before it is back in its own code.
  const rests = live.every(({ state, registers }) => 'TD'.includes(state) && registers.length === 2);
  if (!rests || !live.some(({ state }) => state === 'T')) return undefined;
  return live.map(({ registers: [stack = 0, next = 0] }) => ({ stack, next }));
}

function isInTheWay(host: Host, patch: Patch, { stack, next }: { stack: number; next: number }): boolean {
  const isInside = (address: number): boolean =>
    patch.keepClear.some(({ start, end }) => address >= start && address < end);
  const words = host.readBytes(memoryOf(patch), stack - (stack % 8), STACK_BYTES) ?? Buffer.alloc(0);
  for (let at = 0; at + 8 <= words.length; at += 8) {
    if (isInside(words.readUInt32LE(at) + words.readUInt32LE(at + 4) * 2 ** 32)) return true;
  }
  return isInside(next);
}

async function isClear(host: Host, patch: Patch): Promise<boolean> {
  const limit = host.now() + STOP_LIMIT_MS;
  while (host.status(patch.process) && host.now() < limit) {
    const threads = restingThreads(host, patch);
    if (threads) return !threads.some((thread) => isInTheWay(host, patch, thread));
    await host.sleep(1);
  }
  return false;
}

/** Stops the process for a moment. After any one of these writes, the undo can still put everything right. */
export async function applyPatch(host: Host, patch: Patch): Promise<void> {
  const { process, token, original } = patch;
  const write = ({ at, bytes }: Placed): void => host.writeBytes(memoryOf(patch), at, bytes);
  const set = (at: number, value: number): void => write({ at, bytes: Buffer.of(value) });
  if (!host.status(process) || !holds(host, patch, original)) return;
  write({ at: token.at, bytes: Buffer.concat([token.bytes, Buffer.alloc(2)]) });
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    set(patch.held, 1);
    host.signal(process, 'SIGSTOP');
    const clear = (await isClear(host, patch)) && holds(host, patch, token) && holds(host, patch, original);
    if (clear) {
      for (const part of [patch.code, patch.counters, patch.jump]) write(part);
      set(patch.armed, 1);
    }
    if (!host.signal(process, 'SIGCONT') || !holds(host, patch, token)) return;
    set(patch.held, 0);
    if (clear) return;
    await host.sleep(attempt);
  }
  throw new Error(`A thread of process ${process.pid} stayed in the bytes to be patched, so it was left as it was.`);
}
