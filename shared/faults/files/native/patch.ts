import type { Host, HostProcess } from '../../host.ts';
import { MARKER } from './allocator.ts';
import { type Image, PAGE_BYTES, type Span } from './image.ts';
import { JUMP_BYTES, type Site } from './site.ts';
import { type Action, stub } from './stub.ts';
import { assemble } from './x86.ts';

const TOKEN_BYTES = 30;
const COUNTER_BYTES = 16;

/** Bytes, and their address in the process. */
export interface Placed {
  at: number;
  bytes: Buffer;
}

/** Everything that is written into one process. */
export interface Patch {
  process: HostProcess;
  image: Image;
  /** Names the step, so that the undo knows every process that has the patch, forked ones too, and no other. */
  token: Placed;
  /** A byte that is 1 while the stub acts. */
  armed: number;
  /** A byte that is 1 while it is Squall that has stopped the process. */
  held: number;
  code: Placed;
  /** All calls, then those that fired. */
  counters: Placed;
  original: Placed;
  jump: Placed;
  /** No thread may be here, or be due to come back here, when the patch goes in. */
  keepClear: Span[];
}

export interface PatchOrder {
  process: HostProcess;
  image: Image;
  /** The image's load bias. Addresses in `site` are the file's own. */
  bias: number;
  site: Site;
  percent: number;
  action: Action;
}

export function memoryOf({ process }: Pick<Patch, 'process'>): string {
  return `/proc/${process.pid}/mem`;
}

export function holds(host: Host, patch: Pick<Patch, 'process'>, { at, bytes }: Placed): boolean {
  return host.readBytes(memoryOf(patch), at, bytes.length)?.equals(bytes) ?? false;
}

/** The instructions that the jump replaces, as the file has them. */
export function getDisplacedCode({ site, bias }: PatchOrder): Placed {
  return { at: site.address + bias, bytes: Buffer.from(site.displaced.map(({ hex }) => hex).join(''), 'hex') };
}

/** `regionAddress` is that of the stub region: a page of code, followed by a page of data. */
export function planPatch(host: Host, order: PatchOrder, regionAddress: number): Patch {
  const { process, image, bias, site, percent, action } = order;
  const armed = regionAddress + TOKEN_BYTES;
  const [held, entry] = [armed + 1, armed + 2];
  const calls = regionAddress + PAGE_BYTES + MARKER.length;
  // `site.resume` refers to addresses in the file, so the stub is assembled in that address space.
  const variables = { armed: armed - bias, calls: calls - bias, fired: calls + 8 - bias };
  const displaced = getDisplacedCode(order);
  return {
    process,
    image,
    token: { at: regionAddress, bytes: Buffer.from(host.stepName.padStart(TOKEN_BYTES).slice(-TOKEN_BYTES)) },
    armed,
    held,
    code: { at: entry, bytes: assemble(entry - bias, stub(variables, percent, action, site.resume)) },
    counters: { at: calls, bytes: Buffer.alloc(COUNTER_BYTES) },
    original: { at: displaced.at, bytes: displaced.bytes.subarray(0, JUMP_BYTES) },
    jump: { at: displaced.at, bytes: assemble(displaced.at, ['e9', { to: entry }]) },
    keepClear: [
      { start: displaced.at + 1, end: displaced.at + JUMP_BYTES },
      { start: entry, end: regionAddress + PAGE_BYTES },
    ],
  };
}
