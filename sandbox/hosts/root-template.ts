import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { isWithin, readMounts } from '../../shared/mount-table.ts';
import { packagePath } from '../../shared/package-path.ts';
import { listNodeLibraries } from '../node-libraries.ts';
import { hostsFolder } from './call.ts';
import { type FstabEntry, formatFstab } from './fstab.ts';
import type { Settings } from './protocol.ts';
import { shell, tool } from './tools.ts';

/** Folders of which each host has its own. */
const PRIVATE = ['/run', '/tmp', '/var/lib', '/var/tmp', '/var/log', '/dev', '/proc', '/sys'];
const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty'];
const DEVICE_LINKS = {
  fd: '/proc/self/fd',
  stdin: 'fd/0',
  stdout: 'fd/1',
  stderr: 'fd/2',
  ptmx: 'pts/ptmx',
  // Kubelet must be able to open it.
  kmsg: 'null',
};

/** The read-only view of the machine from which every host's root is made. It exists only in the hub. */
export interface RootTemplate {
  /** A tmpfs for the supervisor's own files. */
  stage: string;
  root: string;
  /** Mounts that bring back what must stay readable under a private folder. */
  shared: FstabEntry[];
}

export const isPrivatePath = (path: string): boolean => PRIVATE.some((directory) => isWithin(path, directory));

/** Returns the directories that the programs on `searchPath` need: for `PREFIX/bin`, as in a venv, all of PREFIX. */
function listProgramDirectories(searchPath: string): string[] {
  const isShareable = (path: string): boolean =>
    ['/tmp/', '/var/tmp/', '/var/lib/'].some((top) => path.startsWith(top));
  return searchPath
    .split(':')
    .filter((path) => isAbsolute(path))
    .map((path) => resolve(path))
    .flatMap((path) => (basename(path) === 'bin' ? [dirname(path), path] : [path]))
    .filter(isShareable);
}

export async function buildRootTemplate({
  dir,
  share = [],
  clusterTools,
  serviceSet,
}: Settings): Promise<RootTemplate> {
  const stage = hostsFolder(dir, 'stage');
  const root = join(stage, 'root');
  mkdirSync(stage);
  await shell('mount -t tmpfs -o mode=755 stage "$1"; mkdir "$2"; mount --rbind / "$2"', stage, root);
  // Programs that read the mount table should find only the host's own. A user namespace can but cover these.
  await shell('umount -l "$1/sys" "$1/dev" "$1/proc" || :', root);

  const needed = [
    packagePath(),
    dirname(process.execPath),
    ...listNodeLibraries().directories,
    ...share,
    ...listProgramDirectories(serviceSet.searchPath),
    clusterTools ?? '',
  ].filter(existsSync);
  const hidden = [...new Set(needed.map((path) => realpathSync(path)))].filter(isPrivatePath);
  const tops = hidden.filter((path) => !hidden.some((other) => other !== path && isWithin(path, other)));
  const shared: FstabEntry[] = [];
  for (const [index, path] of tops.entries()) {
    // A remount keeps flags such as nosuid, which a user namespace may not drop.
    const view = join(stage, `shared-${index}`);
    await shell('mkdir "$2"; mount --bind "$1" "$2"; mount -o remount,bind,ro "$2"', path, view);
    shared.push([view, join(root, path), 'none', 'bind,X-mount.mkdir']);
  }
  // The sandbox's folder holds its secret and the socket that commands every host.
  const inView = !isPrivatePath(dir) || tops.some((path) => isWithin(dir, path));
  if (inView && !needed.some((path) => isWithin(path, dir))) shared.push(['none', join(root, dir), 'tmpfs', 'ro']);

  const writable = readMounts()
    .filter(({ target, options }) => isWithin(target, root) && options.includes('rw'))
    .map(({ target }) => target)
    .filter((target) => !isPrivatePath(target.slice(root.length)));
  // A mount that this user cannot even reach needs no protection.
  await shell('for path; do [ ! -e "$path" ] || mount -o remount,bind,ro "$path"; done', ...writable);
  await buildDevices(stage, join(root, 'dev'));
  return { stage, root, shared };
}

/** A read-only mount would not protect the machine's disks, so hosts get only the harmless devices. */
async function buildDevices(stage: string, dev: string): Promise<void> {
  await tool('mount', '-t', 'tmpfs', '-o', 'size=64k,mode=755', 'dev', dev);
  for (const folder of ['pts', 'shm']) mkdirSync(join(dev, folder));
  for (const [name, target] of Object.entries(DEVICE_LINKS)) symlinkSync(target, join(dev, name));
  for (const name of DEVICES) writeFileSync(join(dev, name), '');
  const fstab = join(stage, 'devices.fstab');
  writeFileSync(fstab, formatFstab(DEVICES.map((name) => [`/dev/${name}`, join(dev, name), 'none', 'bind'])));
  await shell('mount -a -T "$1"; mount -o remount,bind,ro "$2"', fstab, dev);
}
