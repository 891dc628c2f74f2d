import { readdirSync, readlinkSync, writeFileSync } from 'node:fs';
import type { HostProcess } from '../../shared/faults/host.ts';
import { readLink, readText, unlessAbsent } from '../files.ts';
import { cgroupsOf, hierarchyFolder } from '../placement.ts';
import { readStatus, targetableProcesses } from '../processes.ts';
import { isCgroupOf, type Running } from './runtimes.ts';

/** Each hierarchy's folder for the container's first process, and for the container as a whole. */
function foldersOf({ id, init }: Running): { ofInit: string; whole: string }[] {
  return [...cgroupsOf(init.pid)].flatMap(([controllers, path]) => {
    const [mount, segments] = [hierarchyFolder(controllers), path.split('/')];
    const depth = segments.findIndex((segment) => isCgroupOf(id, segment)) + 1;
    return mount && depth > 0
      ? { ofInit: `${mount}/${path}`, whole: [mount, ...segments.slice(0, depth)].join('/') }
      : [];
  });
}

/** A process that missed one hierarchy would escape that limit. */
export function joinCgroups(container: Running, pid: number): void {
  const folders = foldersOf(container);
  if (folders.length === 0) throw new Error('The container has ended.');
  for (const { ofInit } of folders) {
    // Another fault of the step may have moved the first process into a cgroup that its undo must find empty.
    const folder = ofInit.replace(/\/squall-run-.*/, '');
    writeFileSync(`${folder}/cgroup.procs`, String(pid), { flag: 'r+' });
  }
}

function pidsUnder(folder: string): number[] {
  const entries = unlessAbsent(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  const below = entries.filter((entry) => entry.isDirectory()).flatMap(({ name }) => pidsUnder(`${folder}/${name}`));
  return [...(readText(`${folder}/cgroup.procs`, ['ENODEV', 'ENOTSUP'])?.match(/\d+/g) ?? []).map(Number), ...below];
}

/** What a fault has started there shares the container's cgroups, but not its mounts. */
export function processesIn(container: Running): HostProcess[] {
  const [first] = foldersOf(container);
  const nodeMounts = readlinkSync('/proc/self/ns/mnt');
  const pids = (first ? pidsUnder(first.whole) : []).filter((pid) => readLink(`/proc/${pid}/ns/mnt`) !== nodeMounts);
  return targetableProcesses(pids.flatMap((pid) => readStatus(pid) ?? []));
}
