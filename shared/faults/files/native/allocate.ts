import { Refusal } from '../../fault.ts';
import type { Host, StoppedThread } from '../../host.ts';
import { statusField } from '../targets.ts';
import { ALLOCATOR_CODE, buildAllocatorCall, listAllocatorSyscalls } from './allocator.ts';
import { type Mapping, readMappings } from './image.ts';
import { getDisplacedCode, holds, memoryOf, type PatchOrder } from './patch.ts';
import { chooseRegionAddress, findRegion, getAllocatorAddress } from './region.ts';
import { allowsSyscall } from './seccomp.ts';

const TIMEOUT_MS = 10_000;
/** How long a redirected thread gets to map the region before the next attempt. */
const ATTEMPT_TIMEOUT_MS = 1000;

interface Allocation {
  allocatorAddress: number;
  regionAddress: number;
}

function planAllocation(host: Host, order: PatchOrder, mappings: Mapping[]): Allocation {
  const regionAddress = chooseRegionAddress(mappings, order.image.start);
  if (regionAddress === undefined) {
    throw new Refusal(
      'unsupported',
      `Process ${order.process.pid} has no unmapped pages within 1 GiB of ${order.image.path}. Name a function in another file.`,
    );
  }
  return { allocatorAddress: getAllocatorAddress(host, order, mappings), regionAddress };
}

/** Stops a thread whose seccomp filters allow `allocation`. A sleeping thread is best, since it is doing no work. */
async function withAllocatingThread(
  host: Host,
  { process: { pid, name } }: PatchOrder,
  allocation: Allocation,
  callback?: (thread: StoppedThread) => void,
): Promise<boolean> {
  const tids = host.list(`/proc/${pid}/task`).map(Number);
  const findThread = (state: string): number | undefined =>
    tids.find((tid) => statusField(host, { pid: tid }, 'State')?.startsWith(state));
  const tid = findThread('S') ?? findThread('R') ?? findThread('D');
  if (tid === undefined) return false;
  return host.withStoppedThread({ pid, tid }, (thread) => {
    const filters = thread.readSeccompFilters();
    if (filters.length === 0 && statusField(host, { pid: tid }, 'Seccomp') === '2') {
      throw new Refusal(
        'unsupported',
        `The seccomp filter of ${name} (${pid}) cannot be read, and might kill it for allocating the stub. Reading it needs CONFIG_CHECKPOINT_RESTORE, and an SSM Agent that has no seccomp filter. Use io-delay or io-error.`,
      );
    }
    const denied = listAllocatorSyscalls(allocation.regionAddress).find(
      (syscall) => !allowsSyscall(filters, syscall, allocation.allocatorAddress),
    );
    if (denied) {
      throw new Refusal(
        'unsupported',
        `The seccomp filter of ${name} (${pid}) denies the ${denied.name} call that allocates the stub. Use io-delay or io-error.`,
      );
    }
    callback?.(thread);
  });
}

/** Throws the refusals of `acquireRegion` at setup, and changes nothing. */
export async function assertCanAcquireRegion(host: Host, order: PatchOrder): Promise<void> {
  const mappings = readMappings(host, order.process);
  if (mappings.length === 0 || findRegion(host, order, mappings) !== undefined) return;
  const allocation = planAllocation(host, order, mappings);
  if (statusField(host, order.process, 'Seccomp') === '2') await withAllocatingThread(host, order, allocation);
}

/**
 * Returns the address of the process's stub region, which one of its threads maps unless an earlier fault left one.
 * Calls `journalUndo` with each address before using it. Returns undefined if the process exits or unloads the image.
 */
export async function acquireRegion(
  host: Host,
  order: PatchOrder,
  journalUndo: (regionAddress: number) => void,
): Promise<number | undefined> {
  const isLoaded = (): boolean => Boolean(host.status(order.process)) && holds(host, order, getDisplacedCode(order));
  const deadlineMs = host.now() + TIMEOUT_MS;
  for (let nextAttemptMs = 0, intervalMs = 1; host.now() < deadlineMs; intervalMs = Math.min(intervalMs + 1, 20)) {
    const mappings = readMappings(host, order.process);
    if (!isLoaded()) return undefined;
    const existingAddress = findRegion(host, order, mappings);
    if (existingAddress !== undefined) {
      journalUndo(existingAddress);
      return existingAddress;
    }
    if (host.now() >= nextAttemptMs) {
      const allocation = planAllocation(host, order, mappings);
      journalUndo(allocation.regionAddress);
      await withAllocatingThread(host, order, allocation, (thread) => {
        // After execve the vDSO is elsewhere, even if the image is not.
        const currentMappings = readMappings(host, order.process);
        if (!isLoaded()) return;
        const allocatorAddress = getAllocatorAddress(host, order, currentMappings);
        const call = buildAllocatorCall(thread, allocatorAddress, allocation.regionAddress);
        // Nothing reads these bytes until `redirect`, after which the thread needs no tracer.
        host.writeBytes(memoryOf(order), allocatorAddress, ALLOCATOR_CODE);
        host.writeBytes(memoryOf(order), call.stackPointer, call.frame);
        thread.redirect(call);
        nextAttemptMs = host.now() + ATTEMPT_TIMEOUT_MS;
      });
    }
    await host.sleep(intervalMs);
  }
  throw new Error(
    `Process ${order.process.pid} did not map the stub's pages within ${TIMEOUT_MS} ms, so it was not patched. Check its address space limit, and that SELinux allows it execmem and ptrace.`,
  );
}
