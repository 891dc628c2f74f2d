import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { setPriority } from 'node:os';
import type { HostProcess, OwnTraffic, ProcessStatus } from '../shared/faults/host.ts';
import { readLink, readText, tryTo } from './files.ts';
import { PROCESS_SCOPE } from './places.ts';
import { allStatuses, argumentsOf, isSsmAgent, targetableProcesses } from './processes.ts';
import { listSsmRemotePorts } from './ssm-ports.ts';

export const ROOT = '/sys/fs/cgroup';
const UNIFIED = PROCESS_SCOPE
  ? undefined
  : [ROOT, `${ROOT}/unified`].find((at) => existsSync(`${at}/cgroup.controllers`));
const SSM_UNIT = /ssm-agent/;
const SSM_PROCESS = /^(amazon-)?ssm-/;
const DNS_CACHE = /^(systemd-resolve|dnsmasq|nscd|unbound)$/;

/** By the hierarchy's controllers, which are empty for cgroup v2. */
export function cgroupsOf(pid: number): Map<string, string> {
  const lines = (readText(`/proc/${pid}/cgroup`) ?? '').matchAll(/^\d+:([^:]*):\/(.*)$/gm);
  return new Map([...lines].map(([, controllers = '', path = '']) => [controllers, path]));
}

/** Where a hierarchy of `cgroupsOf` is mounted, if it is. */
export function hierarchyFolder(controllers: string): string | undefined {
  const folder = controllers ? `${ROOT}/${controllers.replace('name=', '')}` : UNIFIED;
  return folder && existsSync(folder) ? folder : undefined;
}

/** The innermost pod among these cgroups, as either of kubelet's cgroup drivers names it. */
export function podIn(cgroups: Iterable<string>): string | undefined {
  return [...cgroups].flatMap((path) => path.match(/(?<=^|[/-])pod[\da-f_-]{32,36}(?=$|[/.])/g) ?? []).at(-1);
}

/** A pod opts in by its namespace, not by its node. The host may itself run in a pod. */
export function outsidePods<Process extends { pid: number }>(processes: Process[]): Process[] {
  const podOf = (pid: number): string | undefined => podIn(cgroupsOf(pid).values());
  const own = podOf(1);
  return processes.filter(({ pid }) => (podOf(pid) ?? own) === own);
}

const launchedIn = cgroupsOf(process.pid).get('') ?? '';

/** Restarting the SSM Agent's unit kills everything in its cgroups. */
export function isInSsmUnit(pid: number): boolean {
  return !PROCESS_SCOPE && [...cgroupsOf(pid).values()].some((path) => SSM_UNIT.test(path));
}

export function moveTo(pid: number, cgroup: 'agent' | 'watchdog' | 'faults'): void {
  if (PROCESS_SCOPE) return;
  if (UNIFIED) {
    tryTo(() => {
      mkdirSync(`${UNIFIED}/squall/${cgroup}`, { recursive: true, mode: 0o755 });
      writeFileSync(`${UNIFIED}/squall/${cgroup}/cgroup.procs`, String(pid));
    });
  }
  for (const [controllers, path] of cgroupsOf(pid)) {
    if (!controllers || !SSM_UNIT.test(path)) continue;
    tryTo(() => writeFileSync(`${hierarchyFolder(controllers)}/cgroup.procs`, String(pid), { flag: 'r+' }));
  }
}

/** The watchdog and the undo inherit this. A user namespace allows none of it. */
export function shieldAgent(): void {
  moveTo(process.pid, 'agent');
  tryTo(() => writeFileSync('/proc/self/oom_score_adj', '-1000'));
  tryTo(() => setPriority(-10));
}

export function exposeChild(pid: number, spared: boolean): void {
  if (!spared) moveTo(pid, 'faults');
  writeFileSync(`/proc/${pid}/oom_score_adj`, '1000');
  tryTo(() => setPriority(pid, 0));
}

function listApplications(cgroups: string[]): HostProcess[] {
  const members = allStatuses().filter(({ pid }) =>
    cgroups.some((path) => `${cgroupsOf(pid).get('')}/`.startsWith(`${path}/`)),
  );
  // The SSM Agent's helpers are no applications, and neither is a wrapper script that would restart it.
  const ssmPids = new Set(members.filter(({ name }) => SSM_PROCESS.test(name)).map(({ pid }) => pid));
  for (const pid of ssmPids) ssmPids.add(members.find((member) => member.pid === pid)?.parent ?? pid);
  const memberPids = new Set(members.map(({ pid }) => pid));
  return targetableProcesses().filter(({ pid }) => memberPids.has(pid) && !ssmPids.has(pid));
}

export function ownTraffic(ports: number[], leaseUrl: string): OwnTraffic {
  const mount = UNIFIED ?? ROOT;
  if (!UNIFIED || cgroupsOf(process.pid).get('') !== 'squall/agent') return { mount, ports };
  const ssmCgroups = new Set(SSM_UNIT.test(launchedIn) ? [launchedIn] : []);
  const ssmProcesses: ProcessStatus[] = [];
  const dnsCacheCgroups = new Set<string>();
  for (const status of allStatuses()) {
    const path = (): string => cgroupsOf(status.pid).get('') ?? '';
    if (
      DNS_CACHE.test(status.name) &&
      /^system\.slice\/[\w@.-]*(resolved|dnsmasq|nscd|unbound)[\w@.-]*$/.test(path())
    ) {
      dnsCacheCgroups.add(path());
    } else if (SSM_PROCESS.test(status.name) && isSsmAgent(status, argumentsOf(status.pid))) {
      // ECS Exec runs one in each container, which takes no commands for the host.
      if (readLink(`/proc/${status.pid}/ns/pid`) !== readLink('/proc/self/ns/pid')) continue;
      // Sparing a cgroup that the SSM Agent shares with the application would spare the application.
      if (!SSM_UNIT.test(path())) return { mount, ports };
      ssmCgroups.add(path());
      ssmProcesses.push(status);
    }
  }
  if (![...ssmCgroups].every((path) => /^[\w@./-]+$/.test(path))) return { mount, ports };
  let remotePorts: number[] | undefined;
  return {
    mount,
    ports,
    cgroups: ['squall/agent', ...dnsCacheCgroups],
    dnsCacheCgroups: [...dnsCacheCgroups],
    ssm: {
      cgroups: [...ssmCgroups],
      // Most callers need only the cgroups, and this reads every socket table.
      get remotePorts() {
        remotePorts ??= listSsmRemotePorts(ssmProcesses, leaseUrl);
        return remotePorts;
      },
      listApplications: () => listApplications([...ssmCgroups]),
    },
  };
}
