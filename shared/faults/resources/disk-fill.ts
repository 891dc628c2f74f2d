import * as z from 'zod';
import { formatSize, percentBetween, sizeBetween } from '../../units/index.ts';
import { hostFault, Refusal } from '../fault.ts';
import { absolutePath } from '../files/path.ts';
import type { Child, Host, Volume } from '../host.ts';
import {
  defaultMemoryHeadroom,
  getAmountExposure,
  MIB,
  percentUsed,
  requireOneAmount,
  type Share,
  shareOf,
  TIB,
} from './amount.ts';
import { defaultDiskHeadroom, isInMemory, prepareScratchFile } from './scratch-file.ts';
import { lastWords } from './stressor.ts';

/** The SSM Agent writes each command to disk before it runs it, a revert included. */
const SSM_FOLDER = '/var/lib/amazon';
const LEAST_FOR_A_REVERT = 4 * MIB;

function headroomOn(host: Host, volume: Volume, asked = defaultDiskHeadroom(volume)): number {
  const isVital = [host.folder, SSM_FOLDER].some(
    (path) => host.stat(path) && host.volume(path).device === volume.device,
  );
  if (isVital && asked < LEAST_FOR_A_REVERT) {
    const least = formatSize(LEAST_FOR_A_REVERT);
    throw new Refusal(
      'unsupported',
      `Squall or the SSM Agent writes to ${volume.mountPoint}. Set "headroom" to ${least} or more.`,
    );
  }
  const headroom = Math.max(asked, volume.reservedBytes ?? 0);
  if (!isInMemory(volume)) return headroom;
  // What fills a tmpfs is memory that the out-of-memory killer cannot take back.
  const memory = host.memory();
  return Math.max(headroom, volume.availableBytes - memory.availableBytes + defaultMemoryHeadroom(memory));
}

export const diskFill = hostFault({
  type: 'disk-fill',
  family: 'resources',
  summary: 'Fills a volume with one file, and deletes the file afterwards, even after a reboot.',
  args: z
    .strictObject({
      path: absolutePath.describe('A folder on the volume. The file goes there.'),
      size: sizeBetween(MIB, 64 * TIB)
        .optional()
        .describe('How much to add, from 1MiB to 64TiB.'),
      percent: percentBetween(1, 100)
        .optional()
        .describe('In place of "size": how full to make the volume, as df counts.'),
      headroom: sizeBetween(0, TIB)
        .optional()
        .describe(
          'Space to leave free. By default 1% of the volume, between 4MiB and 256MiB. ' +
            'With 0B writes fail; that is refused on the volume that Squall or the SSM Agent writes to.',
        ),
    })
    .superRefine(requireOneAmount),
  disruption: 6,
  claims: ['disk-space'],
  tools: ['fallocate', 'find', 'mountpoint'],
  async setup(host, args) {
    const file = await prepareScratchFile(host, args.path, 'fill');
    const { mountPoint, sharers = 1 } = host.volume(file.folder);
    const plan = (): Share => {
      const volume = host.volume(file.folder);
      return shareOf(`The volume ${mountPoint}`, volume, args, headroomOn(host, volume, args.headroom), sharers);
    };
    let share = plan();
    let filler: Child;
    let [maxBytes, wasFull] = [0, false];
    let last = { proven: false, measured: 'nothing added yet' };
    return {
      asked: args.size ? `${formatSize(args.size)} added to ${mountPoint}` : `${mountPoint} ${args.percent}% full`,
      async inject() {
        // By now the others may have begun to take their parts.
        if (sharers === 1) share = plan();
        file.journal();
        // Where the file system cannot reserve space, --posix writes to every block.
        filler = await host.start({ argv: ['fallocate', '--posix', '--length', String(share.bytes), file.path] });
      },
      async verify() {
        const ended = lastWords('fallocate', filler);
        const bytes = host.stat(file.path)?.allocatedBytes ?? 0;
        const volume = host.volume(file.folder);
        maxBytes = Math.max(maxBytes, bytes);
        wasFull ||= volume.availableBytes < MIB;
        const exposure = getAmountExposure(share, maxBytes);
        if (last.proven && bytes === 0) return { ...last, exposure, vanished: `something else removed ${file.path}` };
        const proven = bytes >= 0.98 * share.bytes;
        const state = `${formatSize(bytes)} added, ${mountPoint} ${percentUsed(volume)}% full`;
        last = { proven, measured: state + share.shortfall };
        const vanished = ended && !proven ? `${ended}, short of ${formatSize(share.bytes)}` : undefined;
        return { ...last, exposure, vanished };
      },
      // On a full volume only the requests that write fail, and a health check may not write.
      classifyProbe: () => (wasFull ? undefined : 'through'),
    };
  },
});
