import { realpathSync, statfsSync, statSync } from 'node:fs';
import type { FileFacts, Volume } from '../shared/faults/host.ts';
import { isWithin, readMounts } from '../shared/mount-table.ts';
import { unlessAbsent } from './files.ts';

export function fileFacts(path: string): FileFacts | undefined {
  const stats = unlessAbsent(() => statSync(path, { bigint: true }));
  return stats && { isFolder: stats.isDirectory(), inode: `${stats.ino}`, allocatedBytes: Number(stats.blocks) * 512 };
}

export function volumeOf(path: string): Volume {
  const real = realpathSync(path);
  const { bsize, blocks, bfree, bavail } = statfsSync(real);
  const mount = readMounts()
    .filter(({ target }) => isWithin(real, target))
    .sort((one, other) => one.target.length - other.target.length)
    .at(-1);
  if (!mount) throw new Error(`The mount table lists no volume for ${real}.`);
  return {
    mountPoint: mount.target,
    type: mount.type,
    device: mount.device,
    totalBytes: (blocks - bfree + bavail) * bsize,
    availableBytes: bavail * bsize,
  };
}
