import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { createPackageDirectories } from '../services/package-directories.ts';
import type { Service } from '../services/service.ts';
import { describeMountedWorkspace, mountWorkspace } from '../services/workspace.ts';
import { HostCgroups, type Unit } from './cgroups.ts';
import type { FstabEntry } from './fstab.ts';
import { DISK_FOLDERS, PROGRAMS_FOLDER, writeBootFiles } from './host-files.ts';
import { HUB, type Identity } from './identity.ts';
import {
  type Child,
  closed,
  installPrograms,
  type Machine,
  RUN_AS_CHILD,
  spawnGroup,
  type Workspace,
} from './machine.ts';
import type { Settings } from './protocol.ts';
import { retry } from './retry.ts';
import type { RootTemplate } from './root-template.ts';
import { seedRuntime } from './seed-runtime.ts';
import { SYSTEM_PATH, tool } from './tools.ts';

const NAMESPACES = ['--net', '--mount', '--uts', '--ipc', '--cgroup'];
// No namespace confines these powers: the clock, modules, raw devices and the kernel's log.
const UNCONFINED_POWERS = '-sys_time,-sys_module,-sys_rawio,-syslog';
const NODE_MEMORY_GIB = 4;
const DISK_BYTES = 64 * 2 ** 20;
const RUNTIME_BYTES = 336 * 2 ** 20;
const JOIN_CGROUPS = 'while [ "$1" != -- ]; do echo 0 >"$1" || exit; shift; done; shift; exec "$@"';

// The hub's /proc is still in view, so the script can tell its own pid there. It then waits for its eth0.
const BOOT = `
read -r pid _ </proc/self/stat
hostname "$NAME"
mount -n -a -T "$FSTAB"
for knob in accept_dad router_solicitations; do echo 0 >/proc/sys/net/ipv6/conf/default/$knob || :; done
echo "$pid"
read -r _
ip -batch - <<END
$NETWORK
END
cd "$ROOT"; pivot_root . .; umount -n -c -l .; cd /
unset NAME FSTAB NETWORK ROOT OLDPWD
echo up
exec "$@" >/dev/null 2>&1`;

export class NamespaceMachine implements Machine {
  readonly stateDir = '/var/lib/squall';
  readonly programs: Machine['programs'];
  readonly workspace?: Workspace;
  readonly restoreRuntime?: () => void;
  readonly #host: Identity;
  readonly #template: RootTemplate;
  readonly #folder: string;
  readonly #cgroups: HostCgroups;
  readonly #disk: Promise<FstabEntry[]>;
  #boots = 0;
  /** `holder` is the `unshare` that is in all the host's namespaces, and `init` its child, the host's pid 1. */
  #live: { holder: number; init: number; down: Promise<unknown> } | undefined;

  constructor(settings: Settings, host: Identity, template: RootTemplate, service?: Service) {
    this.#host = host;
    this.#template = template;
    this.#folder = join(template.stage, host.id);
    this.#cgroups = new HostCgroups(settings.cgroups, host.id);
    this.programs = { outside: join(this.#folder, 'programs'), inside: PROGRAMS_FOLDER };
    installPrograms(this.programs.outside);
    this.#disk = this.#createDisk(settings, service);
    if (service) this.workspace = describeMountedWorkspace(settings, service);
    if (settings.seedRuntime !== false) this.restoreRuntime = () => seedRuntime(join(this.#folder, 'disk/lib/squall'));
  }

  /** Returns the mounts that show the machine's directories, and the service's workspace, on the host. */
  async #createDisk(settings: Settings, service?: Service): Promise<FstabEntry[]> {
    const seeded = settings.seedRuntime !== false;
    const disk = join(this.#folder, 'disk');
    mkdirSync(disk);
    // A host that downloads its runtime needs room for it.
    const sizeBytes = (service?.diskBytes ?? DISK_BYTES) + (seeded ? 0 : RUNTIME_BYTES);
    await tool('mount', '-n', '-t', 'tmpfs', '-o', `size=${sizeBytes}`, 'disk', disk);
    for (const name of DISK_FOLDERS) mkdirSync(join(disk, name));
    chmodSync(join(disk, 'tmp'), 0o1777);
    if (seeded) seedRuntime(join(disk, 'lib/squall'));
    const { shared } = this.#template;
    if (!service) return shared;
    const { beforeShared, afterShared } = await mountWorkspace(settings, service, this.#template, disk);
    const { root } = this.#template;
    const packageMounts = settings.services ? createPackageDirectories(disk, root, settings.isRoot) : [];
    return [...packageMounts, ...beforeShared, ...shared, ...afterShared];
  }

  /** A node keeps mknod, without which containerd starts no pod. */
  get #dropPowers(): string[] {
    return ['setpriv', `--bounding-set=${UNCONFINED_POWERS}${this.#host.node ? '' : ',-mknod'}`];
  }

  /** A new name each boot, because the kernel removes the last one in its own time. */
  get #link(): string {
    return `v${this.#host.number}-${this.#boots}`;
  }

  async boot(onDown: () => void): Promise<void> {
    const shared = await this.#disk;
    this.#boots++;
    await retry(() => this.#cgroups.remove());
    this.#cgroups.create(this.#host.node ? NODE_MEMORY_GIB : undefined);
    writeBootFiles(this.#folder, this.#host, { ...this.#template, shared }, this.#cgroups);
    const { id, name, number } = this.#host;
    const env = { NAME: name, FSTAB: join(this.#folder, 'fstab'), ROOT: this.#template.root, NETWORK: this.#network() };
    const init = [...this.#dropPowers, '/bin/sh', `${PROGRAMS_FOLDER}/bin/init`];
    const unshare = ['unshare', ...NAMESPACES, '--pid', '--fork', '--kill-child', 'sh', '-ec', BOOT, 'boot', ...init];
    const child = this.#inCgroups(undefined, unshare, env);
    let errors = '';
    child.stderr.on('data', (chunk) => (errors += chunk));
    const down = closed(child);
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const nextLine = async (): Promise<string> => {
      const { value, done } = await lines.next();
      if (!done) return value;
      await down;
      throw new Error(`Host ${id} did not boot: ${errors.trim()}`);
    };

    const live = { holder: child.pid as number, init: Number(await nextLine()), down };
    this.#live = live;
    // The same hardware address each boot keeps the neighbours' caches right.
    const mac = `02:00:00:00:01:${number.toString(16).padStart(2, '0')}`;
    const veth = `link add ${this.#link} master br0 up type veth peer name eth0 address ${mac} netns ${live.holder}`;
    await Promise.all([tool('ip', ...veth.split(' ')), this.#cgroups.settle([live.holder, live.init])]);
    child.stdin.write('\n');
    await nextLine();
    void down.then(() => {
      this.#live = undefined;
      onDown();
    });
  }

  #network(): string {
    const { address, address6 } = this.#host;
    const v4 = [`addr add ${address}/16 dev eth0`, `route add default via ${HUB.gateway}`];
    const v6 = [`addr add ${address6}/64 dev eth0`, `route add default via ${HUB.gateway6}`];
    return ['link set lo up', 'link set eth0 up', ...v4, ...(address6 ? v6 : [])].join('\n');
  }

  async halt(): Promise<void> {
    const live = this.#live;
    if (!live) return;
    await tool('ip', 'link', 'set', this.#link, 'nomaster');
    process.kill(live.init, 'SIGKILL');
    await live.down;
  }

  /** Leaving the bridge, unlike losing the carrier, changes nothing that the host can see. */
  setLink(up: boolean): Promise<void> {
    return tool('ip', 'link', 'set', this.#link, ...(up ? ['master', 'br0'] : ['nomaster']));
  }

  spawn(unit: Unit, argv: string[], env: Record<string, string> = {}): Child {
    if (!this.#live) throw new Error(`Host ${this.#host.id} is not running.`);
    const enter = ['nsenter', '--target', String(this.#live.init), ...NAMESPACES, '--pid', '--no-fork'];
    return this.#inCgroups(unit, [...enter, ...this.#dropPowers, '/bin/sh', '-c', RUN_AS_CHILD, 'sh', ...argv], env);
  }

  #inCgroups(unit: Unit | undefined, argv: string[], env: Record<string, string>): Child {
    const join = ['/bin/sh', '-c', JOIN_CGROUPS, 'sh', ...this.#cgroups.doors(unit), '--'];
    return spawnGroup([...join, ...argv], { PATH: SYSTEM_PATH, ...env });
  }
}
