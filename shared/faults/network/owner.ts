import { Refusal } from '../fault.ts';
import type { Host, HostProcess } from '../host.ts';
import { requireProcesses } from '../process/match.ts';
import { sh } from '../shell.ts';
import { listSockets } from './sockets.ts';

/** What tells some processes' packets from the rest. A socket stays with the cgroup in which it was opened. */
export interface Sockets {
  cgroups: string[];
  ports: { protocol: 'tcp' | 'udp'; port: number }[];
}

export interface Owner {
  /** The matching processes and their descendants, as of setup. */
  pids: Set<number>;
  /** Good enough to have the rules checked at setup. */
  preview: Sockets;
  /** Gives each process that shares its cgroup one of its own. */
  isolate(): Promise<Sockets>;
  /** Why the rules no longer reach any of the processes, if they do not. */
  lost(): string | undefined;
}

/** A service's or a container's. */
const DEDICATED = /(\.service|[0-9a-f]{64}(\.scope)?)$/;

function cgroupOf(host: Host, pid: number): string | undefined {
  return /^0::\/(.*)$/m.exec(host.read(`/proc/${pid}/cgroup`) ?? '')?.[1];
}

/**
 * The new cgroup lies under the old one, so the same limits and the same unit hold. Each fault that needs it keeps
 * an empty cgroup inside as its token, and the last to leave puts the processes back.
 */
async function enclose(host: Host, purpose: string, process: HostProcess, from: string): Promise<string> {
  const { pid } = process;
  const prefix = `squall-${host.stepName}-`;
  // Another fault of the step may have moved the process or its parent. A nested cgroup would keep that one from being removed.
  const cgroup = from.includes(prefix) ? from : `${from}/${prefix}${pid}`.replace(/^\//, '');
  const folder = `${host.ownTraffic().mount}/${cgroup}`;
  const token = `${folder}/${purpose}`;
  const inUse = sh`ls -d ${folder}/*/`;
  host.journal({
    what: `the cgroup ${folder}`,
    undo: sh`rmdir ${token}
      ${inUse} || for _ in 1 2 3 4 5; do
        while read -r pid; do echo "$pid" >${folder}/../cgroup.procs; done <${folder}/cgroup.procs
        rmdir ${folder} && break
      done`,
    gone: sh`[ ! -e ${folder} ] || { [ ! -e ${token} ] && ${inUse}; }`,
  });
  await host.run(['mkdir', '-p', '-m', '755', folder, token]);
  try {
    host.write(`${folder}/cgroup.procs`, String(pid));
  } catch (error) {
    if (host.status(process)) throw error;
  }
  return cgroup;
}

/** Moves each of `processes` that still runs to a child cgroup until the undo, and returns those cgroups. */
export async function isolateProcesses(host: Host, purpose: string, processes: HostProcess[]): Promise<string[]> {
  const cgroups = new Set<string>();
  for (const process of processes) {
    const from = host.status(process) && cgroupOf(host, process.pid);
    if (from !== undefined) cgroups.add(await enclose(host, purpose, process, from));
  }
  return [...cgroups];
}

/** A worker process often has a different command line from its parent. */
export function addDescendants(all: HostProcess[], roots: HostProcess[]): HostProcess[] {
  const children = Map.groupBy(all, ({ parent }) => parent);
  const found = new Map(roots.map((root) => [root.pid, root]));
  for (const pid of found.keys()) for (const child of children.get(pid) ?? []) found.set(child.pid, child);
  return [...found.values()];
}

export async function findOwner(host: Host, purpose: string, words: string | undefined): Promise<Owner | undefined> {
  if (words === undefined) return undefined;
  const processes = addDescendants(host.processes(), requireProcesses(host, { process: words }));
  const pids = new Set(processes.map(({ pid }) => pid));
  if (!host.has('ss')) throw new Refusal('missing-tool', '"target-process" needs ss. Install iproute2.');
  const { mount, cgroups: spared, ssm } = host.ownTraffic();
  const homes = processes.map(({ pid }) => cgroupOf(host, pid) ?? '');
  if (!spared || !homes.every((path) => /^[\w@.:/-]*$/.test(path))) {
    throw new Refusal('unsupported', '"target-process" needs cgroup v2 and plain cgroup names. Use "local-port".');
  }
  const networked = new Set((await listSockets(host)).flatMap((socket) => socket.pids));
  const strangers = [...networked].filter((pid) => !pids.has(pid)).map((pid) => `${cgroupOf(host, pid)}/`);
  const whole = [...new Set(homes)].filter(
    (path) =>
      DEDICATED.test(path) && !ssm?.cgroups.includes(path) && !strangers.some((other) => other.startsWith(`${path}/`)),
  );
  const sharing = processes.filter((_, index) => !whole.includes(homes[index] as string));
  // A rule holds on to the cgroup itself, not to its name, and a restart makes a new one.
  const inodeOf = (cgroup: string): string | undefined => host.stat(`${mount}/${cgroup}`)?.inode;
  const isEmpty = (cgroup: string): boolean => !host.read(`${mount}/${cgroup}/cgroup.events`)?.includes('populated 1');
  let matched: [cgroup: string, inode: string | undefined][] = [];
  return {
    pids,
    lost: () =>
      matched.every(([cgroup, inode]) => inodeOf(cgroup) !== inode || isEmpty(cgroup))
        ? `the processes with "${words}" ended`
        : undefined,
    preview: { cgroups: spared, ports: [] },
    async isolate() {
      const cgroups = [...whole, ...(await isolateProcesses(host, purpose, sharing))];
      matched = cgroups.map((cgroup) => [cgroup, inodeOf(cgroup)]);
      // Ports cover the handshake, which has no socket yet, and what was opened before the move.
      const moved = new Set(sharing.map(({ pid }) => pid));
      const sockets = await listSockets(host);
      const theirs = sockets.filter((one) => one.pids.some((pid) => (one.connected ? moved : pids).has(pid)));
      return { cgroups, ports: theirs.map(({ protocol, localPort }) => ({ protocol, port: localPort })) };
    },
  };
}
