import { chmodSync, chownSync, lstatSync, mkdirSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import type { FstabEntry } from '../hosts/fstab.ts';

function listDirectories(parent: string): [name: string, stats: Stats][] {
  return readdirSync(parent).flatMap((name) => {
    const stats = lstatSync(join(parent, name), { throwIfNoEntry: false });
    return stats?.isDirectory() ? [[name, stats]] : [];
  });
}

/**
 * Packaged servers expect directories such as /var/lib/nginx and /run/postgresql, which a host's own /var and /run
 * would hide. Creates empty ones on `disk`, and returns the mounts for those under /run.
 */
export function createPackageDirectories(disk: string, root: string, isRoot: boolean): FstabEntry[] {
  for (const parent of ['lib', 'log']) {
    for (const [name, { mode, uid, gid }] of listDirectories(join('/var', parent))) {
      const path = join(disk, parent, name);
      const isNew = mkdirSync(path, { recursive: true }) !== undefined;
      if (!isNew || !isRoot) continue;
      chownSync(path, uid, gid);
      chmodSync(path, mode);
    }
  }
  // Those that root owns are left out, since programs take /run/systemd and the like for a running daemon.
  return listDirectories('/run')
    .filter(([, { uid }]) => uid !== 0)
    .map(([name, { uid, gid }]) => {
      const owner = isRoot ? `,uid=${uid},gid=${gid}` : '';
      return ['host', join(root, 'run', name), 'tmpfs', `size=1m,mode=755,X-mount.mkdir${owner}`];
    });
}
