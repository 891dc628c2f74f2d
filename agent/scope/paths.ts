import { lstatSync, readlinkSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Refusal } from '../../shared/faults/fault.ts';
import { isWithin, type Mount, readMounts } from '../../shared/mount-table.ts';
import { unlessAbsent } from '../files.ts';

const MOST_LINKS = 40;

/** Follows links as a process whose root is `root` would, so that neither `..` nor an absolute link leads out. */
export function resolveInside(root: string, path: string): string | undefined {
  const ahead = path.split('/');
  let resolved = '/';
  for (let links = 0; ahead.length > 0;) {
    const next = join(resolved, ahead.shift() ?? '');
    const found = unlessAbsent(() => lstatSync(`${root}${next}`));
    if (!found) return undefined;
    if (!found.isSymbolicLink() || next === '/') resolved = next;
    else {
      if (++links > MOST_LINKS) return undefined;
      const target = readlinkSync(`${root}${next}`);
      if (target.startsWith('/')) resolved = '/';
      ahead.unshift(...target.split('/'));
    }
  }
  return resolved;
}

export interface NodePlace {
  path: string;
  /** The node's mount that has it. */
  mount: Mount;
  /** Its file system's own name for it. */
  onVolume: string;
  isReadOnly: boolean;
}

const identity = (path: string): string | undefined => {
  const found = unlessAbsent(() => statSync(path, { bigint: true }));
  return found && `${found.dev}:${found.ino}`;
};

/** Where the node has a container's file. Unlike a path through /proc, that outlives the container. */
export function placeOnNode(pid: number, inside: string): NodePlace {
  const [theirs] = readMounts(pid)
    .filter(({ target }) => isWithin(inside, target))
    .sort((one, other) => other.target.length - one.target.length);
  const wanted = identity(`/proc/${pid}/root${inside}`);
  if (theirs && !['proc', 'sysfs', 'cgroup', 'cgroup2', 'devtmpfs'].includes(theirs.type)) {
    const onVolume = join(theirs.root, relative(theirs.target, inside));
    // The node's oldest mount comes first, which is never one that Squall holds.
    for (const mount of readMounts()) {
      if (mount.device !== theirs.device || !isWithin(onVolume, mount.root)) continue;
      const path = join(mount.target, relative(mount.root, onVolume));
      if (identity(path) === wanted) return { path, mount, onVolume, isReadOnly: theirs.options.includes('ro') };
    }
  }
  throw new Refusal(
    'unsupported',
    `${inside} is on a ${theirs?.type} file system that Squall cannot hold from the node. Name a path on a volume or in the image.`,
  );
}
