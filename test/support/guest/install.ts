import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SYSTEM_PATH } from '../../../sandbox/hosts/tools.ts';
import { requirement, systemTools } from '../system-tools.ts';

/** Holds `vmlinux`, `initrd.img` and the unpacked package in `kernel/`. Change the number with the script below. */
export const KERNEL_FOLDER = join(tmpdir(), `squall-guest-1-${process.getuid?.()}`);

// The machine's files lie under a layer in memory, so the guest can write anywhere and changes nothing outside.
const FIRST_PROGRAM = `#!/bin/busybox sh
set -e
for module in /modules/*; do /bin/busybox insmod $module; done
/bin/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 root /machine
/bin/busybox mount -t tmpfs -o mode=755 changes /changes
/bin/busybox mkdir /changes/upper /changes/work
/bin/busybox mount -t overlay -o lowerdir=/machine,upperdir=/changes/upper,workdir=/changes/work root /root
exec /bin/busybox switch_root /root /bin/sh "$BOOT"`;

// The kernel is only unpacked, never installed. Uncompressed, it boots three times faster under emulation.
const UNPACK = String.raw`
[ ! -e "$1/vmlinux" ] || exit 0
rm -rf "$1"; mkdir -m 700 "$1"; cd "$1"; mkdir -p initrd/{bin,modules,machine,changes,root}
download() { apt-get download -qq "$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')"; }
download || { apt-get -qq update; download; }
dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x --one-top-level=kernel --exclude={sound,gpu,media,wireless,ethernet}
rm linux-image-*.deb
version=$(ls kernel/lib/modules); depmod -b kernel "$version"
cp "$(command -v busybox)" initrd/bin/; n=10
for module in $(modprobe -d kernel -S "$version" -a --show-depends virtio_pci virtio_console 9pnet_virtio 9p overlay |
  awk '$1 == "insmod" && !seen[$2]++ {print $2}'); do cp "$module" "initrd/modules/$((n++)).ko"; done
echo "$2" >initrd/init; chmod +x initrd/init
(cd initrd; find . | cpio -o -H newc --quiet) >initrd.img
offset=$(LC_ALL=C grep -abo -m1 $'\xfd7zXZ' kernel/boot/vmlinuz-* | cut -d: -f1 | sed -n 1p)
xz -dc --single-stream < <(tail -c "+$((offset + 1))" kernel/boot/vmlinuz-*) >unpacked
mv unpacked vmlinux`;

const PACKAGES = {
  'qemu-system-x86_64': 'qemu-system-x86',
  '/usr/share/doc/busybox-static': 'busybox-static',
  depmod: 'kmod',
  cpio: 'cpio',
  xz: 'xz-utils',
  ip: 'iproute2',
};

/** For `describe.runIf`. Installs QEMU and the given tools, and fetches Debian's kernel, each only once. */
export function canBootGuest(packages: Record<string, string> = {}): boolean {
  if (!requirement(process.arch === 'x64', 'an x86-64 machine')) return false;
  if (!systemTools({ ...PACKAGES, ...packages })) return false;
  if (existsSync(join(KERNEL_FOLDER, 'vmlinux'))) return true;
  const unpack = [`${KERNEL_FOLDER}.lock`, 'bash', '-ec', UNPACK, 'unpack', KERNEL_FOLDER, FIRST_PROGRAM];
  const { status, stderr } = spawnSync('flock', unpack, { env: { ...process.env, PATH: SYSTEM_PATH } });
  return requirement(status === 0, `Debian's linux-image-amd64, which could not be unpacked (${stderr})`);
}
