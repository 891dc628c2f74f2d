import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { HostCgroups } from './cgroups.ts';
import { type FstabEntry, formatFstab } from './fstab.ts';
import { HUB, type Identity } from './identity.ts';
import type { RootTemplate } from './root-template.ts';

export const PROGRAMS_FOLDER = '/var/lib/amazon';
/** On the host's small disk, which outlasts a reboot. */
export const DISK_FOLDERS = ['lib', 'log', 'tmp'];
// Through these a process would reach the machine's kernel.
const KERNEL_SETTINGS = ['/proc/sys', '/proc/sysrq-trigger', '/proc/irq', '/proc/bus', '/proc/fs'];

/** Writes the files of one boot into the host's `folder`, and the `fstab` that puts them in place. */
export function writeBootFiles(folder: string, host: Identity, template: RootTemplate, cgroups: HostCgroups): void {
  const at = (path: string): string => join(template.root, path);
  const tmpfs = (path: string, options: string): FstabEntry => ['host', at(path), 'tmpfs', options];
  const bind = (source: string, path: string, options = 'bind'): FstabEntry => [source, at(path), 'none', options];
  const file = (path: string, text: string, options?: string): FstabEntry => {
    const source = join(folder, path.replaceAll('/', '-'));
    writeFileSync(source, `${text}\n`);
    return bind(source, path, options);
  };
  // systemd makes resolv.conf a link into /run, where the host's own copy must then be.
  const etc = (name: string, text: string): FstabEntry[] => {
    const path = join('/etc', name);
    const found = lstatSync(path, { throwIfNoEntry: false });
    const target = found?.isSymbolicLink() ? resolve('/etc', readlinkSync(path)) : path;
    if (!target.startsWith('/run/')) return existsSync(target) ? [file(target, text)] : [];
    mkdirSync(join(folder, dirname(target)), { recursive: true });
    writeFileSync(join(folder, target), `${text}\n`);
    return [bind(join(folder, dirname(target)), dirname(target), 'bind,X-mount.mkdir')];
  };
  const fstab: FstabEntry[] = [
    ['host', at('/proc'), 'proc', 'nosuid,nodev,noexec'],
    ...KERNEL_SETTINGS.filter(existsSync).map((path) => bind(at(path), path, 'bind,ro')),
    // These show the reader's own network namespace.
    bind('/proc/sys/net', '/proc/sys/net'),
    file('/proc/sys/kernel/random/boot_id', randomUUID(), 'bind,ro'),
    ['host', at('/sys'), 'sysfs', 'ro,nosuid,nodev,noexec'],
    ...cgroups.mounts(at('/sys/fs/cgroup')),
    ['host', at('/dev/pts'), 'devpts', 'newinstance,ptmxmode=666'],
    tmpfs('/dev/shm', 'size=64m'),
    tmpfs('/run', 'size=16m,mode=755'),
    tmpfs('/tmp', 'size=256m'),
    ...DISK_FOLDERS.map((name) => bind(join(folder, 'disk', name), `/var/${name}`)),
    bind(join(folder, 'programs'), PROGRAMS_FOLDER, 'bind,ro,X-mount.mkdir'),
    ...template.shared,
    ...etc('hostname', host.name),
    ...etc('hosts', `127.0.0.1 localhost\n::1 localhost\n${host.address} ${host.name}.ec2.internal ${host.name}`),
    ...etc('resolv.conf', `nameserver ${HUB.dns}\noptions timeout:1 attempts:2`),
  ];
  writeFileSync(join(folder, 'fstab'), formatFstab(fstab));
}
