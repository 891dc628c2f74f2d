import { cpus } from 'node:os';
import type { Capacity, Cgroup, ProcessId } from '../shared/faults/host.ts';
import { readText } from './files.ts';
import { cgroupsOf, podIn, ROOT } from './placement.ts';

const MEMORY_FILES = {
  1: { limits: ['memory.limit_in_bytes'], usage: 'memory.usage_in_bytes', cache: 'total_inactive_file' },
  2: { limits: ['memory.max', 'memory.high'], usage: 'memory.current', cache: 'inactive_file' },
};

/** A controller belongs to a v1 hierarchy or to v2, never to both. */
function cgroupFor(pid: number, v1Name: string, v2Name: string): Cgroup | undefined {
  const cgroups = cgroupsOf(pid);
  const hierarchy = [...cgroups.keys()].find((controllers) => controllers.split(',').includes(v1Name));
  const version = hierarchy ? 1 : 2;
  const path = cgroups.get(hierarchy ?? '')?.split('/');
  const offered = version === 1 || readText(`${ROOT}/cgroup.controllers`)?.split(/\s/).includes(v2Name);
  if (!path || !offered || path.includes('..')) return undefined;
  return { version, mount: version === 1 ? `${ROOT}/${v1Name}` : ROOT, path: path.filter(Boolean) };
}

export function ioCgroup({ pid }: ProcessId): Cgroup | undefined {
  return cgroupFor(pid, 'blkio', 'io');
}

function field(text: string | undefined, name: string): number {
  return Number(new RegExp(`^${name}:? +(\\d+)`, 'm').exec(text ?? '')?.[1] ?? 0);
}

function withAncestors({ mount, path }: Cgroup): string[] {
  return [mount, ...path.map((_, depth) => [mount, ...path.slice(0, depth + 1)].join('/'))];
}

/** How many cores a process may run on, and the tightest quota above it, in cores. */
export function cpuCapacity(pid: number): { cpuCount: number; cpuLimit?: number } {
  const mask = /^Cpus_allowed:\s*(\S+)/m.exec(readText(`/proc/${pid}/status`) ?? '')?.[1] ?? '1';
  const allowed = BigInt(`0x${mask.replaceAll(',', '')}`)
    .toString(2)
    .replaceAll('0', '').length;
  const cgroup = cgroupFor(pid, 'cpu', 'cpu');
  const quotas = (cgroup ? withAncestors(cgroup) : []).map((folder) => {
    const v1 = (): (string | undefined)[] =>
      ['quota', 'period'].map((name) => readText(`${folder}/cpu.cfs_${name}_us`));
    const [quota, period] = readText(`${folder}/cpu.max`)?.split(' ') ?? v1();
    return Number(quota) / Number(period);
  });
  const limit = Math.min(...quotas.filter((cores) => cores > 0));
  // The mask can list cores that are not online.
  const cpuCount = Math.min(allowed, cpus().length, Math.ceil(limit));
  return { cpuCount, cpuLimit: Number.isFinite(limit) ? limit : undefined };
}

function cgroupCapacities(cgroup: Cgroup): Capacity[] {
  const { limits, usage, cache } = MEMORY_FILES[cgroup.version];
  return withAncestors(cgroup).flatMap((folder) => {
    const used = Number(readText(`${folder}/${usage}`) ?? 0) - field(readText(`${folder}/memory.stat`), cache);
    const totals = limits.map((file) => Number(readText(`${folder}/${file}`))).filter(Number.isFinite);
    return totals.map((totalBytes) => ({ totalBytes, availableBytes: Math.max(0, totalBytes - used) }));
  });
}

/** The tightest of the machine and every cgroup above the process. Cache that can be dropped counts as available. */
export function memoryCapacity(pid: number): Capacity {
  return tightestMemory(cgroupFor(pid, 'memory', 'memory'));
}

/** The same, above the container and its pod: what it shares with its neighbours. */
export function nodeMemory(pid: number): Capacity {
  const cgroup = cgroupFor(pid, 'memory', 'memory');
  const own = cgroup?.path.findIndex((segment) => podIn([segment]) || /[\da-f]{64}/.test(segment));
  return tightestMemory(cgroup && { ...cgroup, path: cgroup.path.slice(0, own) });
}

function tightestMemory(cgroup: Cgroup | undefined): Capacity {
  const info = readText('/proc/meminfo');
  const all = [
    { totalBytes: field(info, 'MemTotal') * 1024, availableBytes: field(info, 'MemAvailable') * 1024 },
    ...(cgroup ? cgroupCapacities(cgroup) : []),
  ];
  return {
    totalBytes: Math.min(...all.map(({ totalBytes }) => totalBytes)),
    availableBytes: Math.min(...all.map(({ availableBytes }) => availableBytes)),
  };
}
