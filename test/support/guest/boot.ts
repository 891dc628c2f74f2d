import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { CONTROL_SOCKET, hostsFolder } from '../../../sandbox/hosts/call.ts';
import { findHosts, type Hosts } from '../../../sandbox/hosts/client.ts';
import { SYSTEM_PATH } from '../../../sandbox/hosts/tools.ts';
import { sh } from '../../../shared/faults/shell.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { type TestHost, type TestHosts, testHost } from '../hosts.ts';
import { Channel } from './channel.ts';
import { KERNEL_FOLDER } from './install.ts';

export interface GuestOptions {
  /** How many of the sandbox's hosts to start inside. With none, the guest itself is the only host. */
  hosts?: number;
  /** Makes systemd the guest's pid 1, with no units but those that a test puts in /run/systemd/system. */
  systemd?: boolean;
  /** Loaded at boot. The kernel loads most others by itself when they are first used. */
  modules?: string[];
  memoryMib?: number;
}

export interface Guest extends TestHosts {
  /** The guest itself, with its devices and the root of cgroup v2. Rebooting it does nothing. */
  machine: TestHost;
  /** The guest's wall clock, as of the last frame that it sent. */
  getTimeMs(): number;
}

export const GUEST_AWS_PORT = 4566;
export const HANG_TIMEOUT_MS = 600_000;
// The guest's clock advances 2 ns for each instruction, and in real time only while the guest is idle. So the time that
// QEMU waits for a core does not count against a fault's duration, a measured delay or a timeout inside the guest.
const INSTRUCTION_CLOCK = '-icount shift=1,sleep=on,align=off';
// QEMU keeps translated code by address, so with random addresses every program would be translated at every start.
const FOR_SPEED = 'norandmaps mitigations=off cryptomgr.notests tsc=reliable init_on_alloc=0 audit=0 apparmor=0';

function bootScript(dir: string, program: string, { systemd, modules = [], hosts }: GuestOptions): string {
  const start = sh`${process.execPath} ${program} ${dir}`;
  const underSystemd = sh`
mkdir -p /run/systemd/system; cd /run/systemd/system
for name in default sysinit basic shutdown multi-user; do printf '[Unit]\nDefaultDependencies=no\n' >$name.target; done
printf '[Unit]\nWants=guest.service\n' >>default.target
printf '[Unit]\nDefaultDependencies=no\nFailureAction=poweroff-immediate\n[Service]\nStandardOutput=tty\nExecStart=%s\n' ${start.script} >guest.service
export SYSTEMD_UNIT_PATH=/run/systemd/transient:/run/systemd/system SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none
cd /; exec /lib/systemd/systemd`;
  return sh`set -e
export PATH=${SYSTEM_PATH}
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev; mount -t tmpfs -o mode=755 run /run
mount -t cgroup2 cgroup2 /sys/fs/cgroup
echo +cpu +memory +io +pids >/sys/fs/cgroup/cgroup.subtree_control
ln -s /proc/self/fd /dev/fd
mkdir -p /lib/modules /var/lib/squall; mount -t tmpfs state /var/lib/squall
mount --bind ${KERNEL_FOLDER}/kernel/lib/modules /lib/modules
modprobe -a virtio_console ${[...(hosts ? ['veth', 'bridge'] : []), ...modules]}
ip link set lo up
${systemd ? underSystemd : sh`${start}; exit`}`.script;
}

function qemuArguments(dir: string, { memoryMib = 1536 }: GuestOptions): string[] {
  return [
    ...`-accel tcg ${INSTRUCTION_CLOCK} -m ${memoryMib} -nodefaults -nic none -display none -no-reboot`.split(' '),
    ...'-chardev stdio,id=link,signal=off -device virtio-serial -device virtserialport,chardev=link'.split(' '),
    ...['-virtfs', 'local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap'],
    ...['-kernel', join(KERNEL_FOLDER, 'vmlinux'), '-initrd', join(KERNEL_FOLDER, 'initrd.img')],
    ...['-serial', `file:${dir}/console.log`],
    ...['-append', `console=ttyS0 quiet panic=-1 ${FOR_SPEED} BOOT=${dir}/boot.sh`],
  ];
}

/** Boots Debian's kernel over this machine's files, with no network device. Needs `canBootGuest` and a built dist/. */
export async function bootGuest(options: GuestOptions = {}): Promise<Guest> {
  const { hosts = 0 } = options;
  const dir = mkdtempSync(join(tmpdir(), 'squall-guest-'));
  const folders = [join(dir, 'machine'), dir];
  // Stripping types would take the guest many seconds. The bundle must lie in the package, to find dist/.
  const program = packagePath(`.cache/guest/inside-${process.pid}.mjs`);
  const entryPoints = [packagePath('test/support/guest/inside.ts')];
  await build({ entryPoints, outfile: program, bundle: true, platform: 'node', format: 'esm', logLevel: 'error' });
  for (const folder of folders) mkdirSync(hostsFolder(folder), { recursive: true });
  writeFileSync(join(dir, 'settings.json'), JSON.stringify({ hosts, awsPort: GUEST_AWS_PORT }));
  writeFileSync(join(dir, 'boot.sh'), bootScript(dir, program, options));
  writeFileSync(join(dir, 'console.log'), '');

  const qemu = spawn('setpriv', ['--pdeathsig', 'KILL', 'qemu-system-x86_64', ...qemuArguments(dir, options)]);
  let errors = '';
  qemu.stderr.on('data', (chunk) => (errors += chunk));
  qemu.stdin.on('error', () => {});
  const channel = new Channel('outside', qemu.stdout, qemu.stdin);
  const exited = once(qemu, 'close').then(() => channel.close());
  const stop = async (): Promise<void> => {
    qemu.kill('SIGKILL');
    await exited;
    for (const path of [dir, program]) rmSync(path, { recursive: true, force: true });
  };
  const timer = setTimeout(() => qemu.kill('SIGKILL'), HANG_TIMEOUT_MS);
  const booted = await Promise.race([channel.connected, exited]).finally(() => clearTimeout(timer));
  if (!booted) {
    const log = readFileSync(join(dir, 'console.log'), 'utf8');
    await stop();
    throw new Error(`The guest did not boot.\n${errors}${log}`);
  }

  // Sockets come only now, because the guest would see these files and could not make its own.
  const reach = async (folder: string): Promise<Pick<TestHosts, 'client' | 'hosts'>> => {
    await channel.lead(hostsFolder(folder, CONTROL_SOCKET));
    const client = (await findHosts(folder)) as Hosts;
    return { client, hosts: (await client.list()).map((host) => testHost(client, host)) };
  };
  const own = await reach(join(dir, 'machine'));
  const machine = own.hosts[0] as TestHost;
  const getTimeMs = (): number => channel.peerTimeMs;
  return { dir, machine, stop, getTimeMs, ...(hosts > 0 ? await reach(dir) : own) };
}
