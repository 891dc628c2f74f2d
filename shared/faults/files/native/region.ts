import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { ALLOCATOR_CODE, MARKER, REGION_BYTES } from './allocator.ts';
import { alignToPage, type Mapping, PAGE_BYTES, readSegments, type Span } from './image.ts';
import { holds, memoryOf, type PatchOrder } from './patch.ts';

/** A jump reaches 2 GiB. Half of that is left for the size of the image. */
const MAX_DISTANCE = 2 ** 30;
/** The usual value of vm.mmap_min_addr. */
const MIN_ADDRESS = 0x10000;

const isReachable = (address: number, imageStart: number): boolean => Math.abs(address - imageStart) <= MAX_DISTANCE;

/** The address of a stub region that the process already has within reach of the image. */
export function findRegion(host: Host, order: PatchOrder, mappings: Mapping[]): number | undefined {
  return mappings
    .filter(({ permissions, name }) => permissions === 'r-xp' && name === '')
    .map(({ end }) => end - PAGE_BYTES)
    .filter((address) => isReachable(address, order.image.start))
    .find((address) => holds(host, order, { at: address + PAGE_BYTES, bytes: MARKER }));
}

/**
 * An unmapped address for the stub region. It prefers one far below the image: the heap grows above a program, the
 * next mmap goes just below the libraries, and forked workers get the same address.
 */
export function chooseRegionAddress(mappings: Span[], imageStart: number): number | undefined {
  const preferred = alignToPage(imageStart - Math.min(MAX_DISTANCE, imageStart) / 2);
  return mappings
    .map(({ start }, index) => ({ start: Math.max(mappings[index - 1]?.end ?? 0, MIN_ADDRESS), end: start }))
    .filter(({ start, end }) => end - start >= REGION_BYTES)
    .map(({ start, end }) => Math.max(start, Math.min(preferred, end - REGION_BYTES)))
    .filter((address) => isReachable(address, imageStart))
    .sort((left, right) => Math.abs(left - preferred) - Math.abs(right - preferred))[0];
}

/**
 * The kernel maps the whole vDSO file as executable, including about 1 KiB of section headers after its only segment.
 * No running code reads those, so the end of that mapping has room for the allocator in any program.
 */
export function getAllocatorAddress(host: Host, order: PatchOrder, mappings: Mapping[]): number {
  const vdso = mappings.find(({ name }) => name === '[vdso]');
  const [segment] = vdso ? readSegments(host, { path: vdso.name, file: memoryOf(order) }, vdso.start) : [];
  if (vdso && segment && vdso.end - vdso.start - (segment.end - segment.start) >= ALLOCATOR_CODE.length) {
    return vdso.end - ALLOCATOR_CODE.length;
  }
  throw new Refusal(
    'unsupported',
    `Process ${order.process.pid} has no vDSO with ${ALLOCATOR_CODE.length} unused bytes. Boot without vdso=0, or use io-delay or io-error.`,
  );
}
