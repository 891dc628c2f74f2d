import * as z from 'zod';
import type { Exposure } from '../../protocol/exposure.ts';
import { choice, count, formatSize, sizeBetween } from '../../units/index.ts';
import { getTargetExposure, markPending } from '../exposure.ts';
import { hostFault, Refusal } from '../fault.ts';
import { absolutePath } from '../files/path.ts';
import type { Child } from '../host.ts';
import { MIB } from './amount.ts';
import { defaultDiskHeadroom, isInMemory, prepareScratchFile } from './scratch-file.ts';
import { lastWords, startForAtMost, sumProcField } from './stressor.ts';

const MOST_BYTES_A_WORKER = 64 * MIB;
const MIN_WINDOW_MS = 200;

// Direct I/O reaches the disk and leaves the application's cache alone. Each worker has its own stretch of the file.
// Reading a hole takes no I/O, so even a worker that only reads writes its stretch once.
const WORKERS = `file=$1 mode=$2 workers=$3 block=$4 blocks=$5
put() { dd if=/dev/zero of="$file" oflag=direct conv=notrunc bs="$block" count="$blocks" seek="$1" status=none; }
get() { dd if="$file" of=/dev/null iflag=direct bs="$block" count="$blocks" skip="$1" status=none; }
work() {
  put "$1" && while { [ "$mode" = write ] || get "$1"; } && { [ "$mode" = read ] || put "$1"; }; do :; done
  kill 0
}
while [ $((workers -= 1)) -ge 0 ]; do work $((workers * blocks)) & done
wait`;

export const diskIoStress = hostFault({
  type: 'disk-io-stress',
  family: 'resources',
  summary: 'Reads and writes a file of its own as fast as the disk allows, past the page cache.',
  args: z.strictObject({
    path: absolutePath.describe('A folder on the volume. The file goes there, and takes up to 64MiB a worker.'),
    mode: choice(['read', 'write', 'both']).default('both').describe('Whether to read, write or do both in turn.'),
    workers: count(1, 64).default(2).describe('How many requests to keep in flight, from 1 to 64.'),
    'block-size': sizeBetween(4096, 16 * MIB)
      .refine((bytes) => bytes % 4096 === 0, {
        message: 'not a multiple of 4KiB',
        params: { remedy: 'Write a size such as 4KiB or 1MiB.' },
      })
      .prefault('1MiB')
      .describe('The size of a request, from 4KiB, which uses up operations, to 16MiB, which uses up bandwidth.'),
  }),
  disruption: 5,
  claims: ['disk-load'],
  tools: ['dd', 'find', 'mountpoint'],
  async setup(host, { path, mode, workers, 'block-size': blockBytes }, durationMs) {
    const file = await prepareScratchFile(host, path, 'io');
    const planBlocks = (): number => {
      const volume = host.volume(file.folder);
      if (isInMemory(volume))
        throw new Refusal('unsupported', `${path} is in memory (${volume.type}). Name a folder on a disk.`);
      // The fault is load, so it must not come near filling the volume.
      const room = (volume.availableBytes - Math.max(defaultDiskHeadroom(volume), volume.reservedBytes ?? 0)) / 4;
      const blocks = Math.floor(Math.min(MOST_BYTES_A_WORKER, room / workers) / blockBytes);
      if (blocks > 0) return blocks;
      const free = `${volume.mountPoint} has only ${formatSize(volume.availableBytes)} available`;
      throw new Refusal('unsupported', `${free}. Use fewer workers or a smaller "block-size".`);
    };
    planBlocks();
    let stressor: Child;
    let startedAt = 0;
    let last = { proven: false, measured: 'no I/O yet' };
    const getExposure = (): Exposure => markPending(getTargetExposure(last.proven));
    return {
      asked: `${mode === 'both' ? 'reads and writes' : `${mode}s`} of ${formatSize(blockBytes)}, ${workers} at a time`,
      async inject() {
        const words = [file.path, mode, workers, blockBytes, planBlocks()].map(String);
        file.journal();
        stressor = await startForAtMost(host, durationMs, ['sh', '-c', WORKERS, 'squall-io', ...words], true);
        startedAt = host.now();
      },
      async verify() {
        const vanished = lastWords('dd', stressor);
        const elapsedMs = host.now() - startedAt;
        if (vanished || elapsedMs < MIN_WINDOW_MS) return { ...last, exposure: getExposure(), vanished };
        const rate = (name: string): number => (1000 * sumProcField(host, stressor.members(), 'io', name)) / elapsedMs;
        const [read, written] = [rate('read_bytes'), rate('write_bytes')];
        const proven = (mode === 'read' ? read : written) > 0;
        last = { proven, measured: `${formatSize(read)}/s read, ${formatSize(written)}/s written` };
        return { ...last, exposure: getExposure() };
      },
      classifyProbe: () => 'through',
    };
  },
});
