import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { isWithin, readMounts } from '../../shared/mount-table.ts';
import type { FstabEntry } from './fstab.ts';
import type { CgroupTree } from './protocol.ts';

// Not the v1 freezer: a process frozen there survives SIGKILL.
const V1_CONTROLLERS = ['cpu', 'cpuacct', 'memory', 'blkio', 'pids'];
const V1_FOR_KUBELET = ['cpuset', 'devices'];
const GIB = 2 ** 30;
const limitsOf = (bytes: number): object => ({ 'memory.limit_in_bytes': bytes, 'memory.max': bytes, 'pids.max': 4096 });

/** Where a host's processes sit in cgroup v2, named as systemd would. */
export const UNITS = {
  init: 'init.scope',
  commands: 'system.slice/amazon-ssm-agent.service',
  service: 'system.slice/app.service',
  exec: 'user.slice',
};
export type Unit = keyof typeof UNITS;

/** Makes a child of this process's own cgroup in each hierarchy that allows it. */
export function createCgroups(name: string, forKubelet = false): CgroupTree[] {
  const wanted = forKubelet ? [...V1_CONTROLLERS, ...V1_FOR_KUBELET] : V1_CONTROLLERS;
  const mounts = readMounts();
  const trees: CgroupTree[] = [];
  for (const line of readFileSync('/proc/self/cgroup', 'utf8').trim().split('\n')) {
    const [, controllers = '', own = ''] = /^\d+:([^:]*):(.*)$/.exec(line) ?? [];
    const first = controllers.split(',')[0] ?? '';
    if (first && !wanted.includes(first)) continue;
    const mount = mounts.find(({ type, superOptions }) =>
      first ? type === 'cgroup' && superOptions.includes(first) : type === 'cgroup2',
    );
    if (!mount || !isWithin(own, mount.root)) continue;
    const path = join(mount.target, relative(mount.root, own), name);
    try {
      mkdirSync(path);
      trees.push({ path, controllers });
      if (first === 'cpuset') inheritCpus(path);
    } catch {
      // Read-only, as in most containers. Hosts then go without this hierarchy.
    }
  }
  return trees;
}

/** A new v1 cpuset is empty, and no process can join it. */
function inheritCpus(path: string): void {
  for (const file of ['cpuset.cpus', 'cpuset.mems'])
    writeFileSync(join(path, file), readFileSync(join(path, '..', file)));
  writeFileSync(join(path, 'cgroup.clone_children'), '1');
}

/** Throws while a process is still inside. */
export function removeCgroup(path: string): void {
  if (!existsSync(path)) return;
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(path, entry.name));
  }
  rmdirSync(path);
}

/** Hands a v2 cgroup's controllers on to its children. It must hold no process itself. */
function delegate(path: string): void {
  const offered = readFileSync(join(path, 'cgroup.controllers'), 'utf8').match(/\b(cpu|cpuset|memory|io|pids)\b/g);
  if (offered) writeFileSync(join(path, 'cgroup.subtree_control'), offered.map((name) => `+${name}`).join(' '));
}

/** The cgroups of one host, from one boot to the next. */
export class HostCgroups {
  readonly #trees: CgroupTree[];
  readonly #unified: string | undefined;

  constructor(trees: CgroupTree[], hostId: string) {
    this.#trees = trees.map((tree) => ({ ...tree, path: join(tree.path, hostId) }));
    this.#unified = this.#trees.find(({ controllers }) => !controllers)?.path;
  }

  create(memoryGib = 1): void {
    if (this.#unified) delegate(join(this.#unified, '..'));
    for (const { path } of this.#trees) {
      mkdirSync(path);
      for (const [file, limit] of Object.entries(limitsOf(memoryGib * GIB))) {
        if (existsSync(join(path, file))) writeFileSync(join(path, file), String(limit));
      }
    }
    if (!this.#unified) return;
    for (const unit of Object.values(UNITS)) mkdirSync(join(this.#unified, unit), { recursive: true });
  }

  /** The files to which a single-threaded process writes 0 to join. v1's `tasks` spares it a kernel-wide lock. */
  doors(unit?: Unit): string[] {
    return this.#trees.map(({ path, controllers }) =>
      controllers ? join(path, 'tasks') : join(path, unit ? UNITS[unit] : '', 'cgroup.procs'),
    );
  }

  /** Empties the top of the v2 tree, where the first processes had to start to root the cgroup namespace there. */
  async settle(pids: number[]): Promise<void> {
    if (!this.#unified) return;
    for (const pid of pids) await writeFile(join(this.#unified, UNITS.init, 'cgroup.procs'), String(pid));
    delegate(this.#unified);
    delegate(join(this.#unified, 'system.slice'));
  }

  /** The host's /sys/fs/cgroup, laid out like the machine's. */
  mounts(target: string): FstabEntry[] {
    if (this.#trees.length === 1 && this.#unified) return [['host', target, 'cgroup2', 'rw']];
    return [
      ['host', target, 'tmpfs', 'size=64k,mode=755'],
      ...this.#trees.map(({ controllers }): FstabEntry => {
        if (!controllers) return ['host', join(target, 'unified'), 'cgroup2', 'X-mount.mkdir'];
        return ['host', join(target, controllers), 'cgroup', `${controllers},X-mount.mkdir`];
      }),
    ];
  }

  remove(): void {
    for (const { path } of this.#trees) removeCgroup(path);
  }
}
