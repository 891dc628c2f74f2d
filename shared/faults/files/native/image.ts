import { Refusal } from '../../fault.ts';
import type { Host, ProcessId } from '../../host.ts';

export const PAGE_BYTES = 4096;
const X86_64 = 62;
const LOADED = 1;
const EXECUTABLE = 1;

export const alignToPage = (address: number): number => address - (address % PAGE_BYTES);

/** A program or library, as one process has loaded it. */
export interface Image {
  path: string;
  /** Where tools can read it, even after it was replaced on disk. */
  file: string;
  /** Its device and inode, as /proc/PID/maps has them. */
  identity: string;
  /** Of its executable mapping. */
  start: number;
  offset: number;
}

export interface Span {
  start: number;
  end: number;
}

export interface Mapping extends Span {
  /** Such as `r-xp`. */
  permissions: string;
  offset: number;
  identity: string;
  /** A path, a name such as `[vdso]`, or empty for anonymous memory. */
  name: string;
}

interface Segment extends Span {
  isExecutable: boolean;
  offset: number;
}

/** In ascending order of address. Empty once the process has exited. */
export function readMappings(host: Host, { pid }: ProcessId): Mapping[] {
  const lines = (host.read(`/proc/${pid}/maps`) ?? '').matchAll(/^(\w+)-(\w+) (\S+) (\w+) (\S+ \d+) *(.*)$/gm);
  return [...lines].map(([, start, end, permissions = '', offset, identity = '', name = '']) => ({
    start: Number(`0x${start}`),
    end: Number(`0x${end}`),
    permissions,
    offset: Number(`0x${offset}`),
    identity,
    name,
  }));
}

/** The program comes first. */
export function imagesOf(host: Host, process: ProcessId): Image[] {
  const { pid } = process;
  const images = readMappings(host, process)
    .filter(({ permissions, name }) => permissions === 'r-xp' && name.startsWith('/'))
    .map(({ start, end, offset, identity, name }): Image => {
      const path = name.replace(/ \(deleted\)$/, '');
      const file = path === name ? `root${path}` : `map_files/${start.toString(16)}-${end.toString(16)}`;
      return { path, file: `/proc/${pid}/${file}`, identity, start, offset };
    });
  const program = host.stat(`/proc/${pid}/exe`)?.inode;
  const rank = ({ identity }: Image): number => (identity.endsWith(` ${program}`) ? 0 : 1);
  return images
    .filter((image, index) => images.findIndex(({ path }) => path === image.path) === index)
    .sort((one, other) => rank(one) - rank(other));
}

/** The PT_LOAD segments of the ELF image that starts at `headerOffset` in `file`. */
export function readSegments(host: Host, { path, file }: Pick<Image, 'path' | 'file'>, headerOffset = 0): Segment[] {
  const header = host.readBytes(file, headerOffset, 64);
  if (
    header?.length !== 64 ||
    header.toString('latin1', 0, 6) !== '\x7fELF\x02\x01' ||
    header.readUInt16LE(18) !== X86_64
  ) {
    throw new Refusal(
      'unsupported',
      `${path} is not built for x86-64, the only processor whose code Squall can patch.`,
    );
  }
  const tableOffset = headerOffset + Number(header.readBigUInt64LE(32));
  const table = host.readBytes(file, tableOffset, 56 * header.readUInt16LE(56)) ?? Buffer.alloc(0);
  return Array.from({ length: Math.floor(table.length / 56) }, (_, index) => table.subarray(56 * index))
    .filter((entry) => entry.readUInt32LE(0) === LOADED)
    .map((entry) => {
      const readField = (offset: number): number => Number(entry.readBigUInt64LE(offset));
      const isExecutable = (entry.readUInt32LE(4) & EXECUTABLE) !== 0;
      return { isExecutable, offset: readField(8), start: readField(16), end: readField(16) + readField(40) };
    });
}

/** What to add to an address in the file to get its address in the process. */
export function getLoadBias(host: Host, image: Image): number {
  const code = readSegments(host, image).find(
    ({ isExecutable, offset }) => isExecutable && alignToPage(offset) === image.offset,
  );
  if (!code) {
    throw new Refusal(
      'unsupported',
      `${image.path} is not laid out in memory as its file says. Use io-delay or io-error.`,
    );
  }
  return image.start - alignToPage(code.start);
}
