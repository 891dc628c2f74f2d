import { basename } from 'node:path';
import { type HostProcess, type ProcessId, type ProcessStatus, TICK_MS } from '../shared/faults/host.ts';
import { parseSocketTable } from '../shared/faults/process/sockets.ts';
import { listFolder, readLink, readText } from './files.ts';
import { HOME, PROCESS_SCOPE, SCOPE_VARIABLE } from './places.ts';

const DENIED = ['EACCES', 'EPERM'];
const SSM_PROGRAM = /^(amazon-ssm-agent|ssm-(agent|document|session)-worker)$/;
const SSM_SCRIPTS = '/var/lib/amazon/ssm/';

export function readStatus(pid: number): ProcessStatus | undefined {
  const stat = readText(`/proc/${pid}/stat`, DENIED);
  if (!stat) return undefined;
  const nameEnd = stat.lastIndexOf(')');
  const fields = stat.slice(nameEnd + 2).split(' ');
  const [state = ''] = fields;
  if (state === 'Z' || state === 'X') return undefined;
  return {
    pid,
    name: stat.slice(stat.indexOf('(') + 1, nameEnd),
    state,
    parent: Number(fields[1]),
    session: Number(fields[3]),
    cpuMs: fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) * TICK_MS,
    startTime: Number(fields[19]),
  };
}

export function statusOf({ pid, startTime }: ProcessId): ProcessStatus | undefined {
  const status = readStatus(pid);
  return status?.startTime === startTime ? status : undefined;
}

export function identify(pid: number | undefined): ProcessId {
  const status = pid === undefined ? undefined : readStatus(pid);
  if (!status) throw new Error('A process that the agent needs did not start. The host may be out of memory or pids.');
  return { pid: status.pid, startTime: status.startTime };
}

export function allStatuses(): ProcessStatus[] {
  return listFolder('/proc').flatMap((name) => (/^\d+$/.test(name) && readStatus(Number(name))) || []);
}

export function argumentsOf(pid: number): string[] {
  return (readText(`/proc/${pid}/cmdline`, DENIED) ?? '').split('\0').filter(Boolean);
}

/** The kernel cuts a process's name at 15 characters, so the program is also read from its arguments. */
export function isSsmAgent({ name }: ProcessStatus, argv: string[]): boolean {
  return name === 'amazon-ssm-agen' || argv.slice(0, 2).some((word) => SSM_PROGRAM.test(basename(word)));
}

function inScope(pid: number): boolean {
  if (!PROCESS_SCOPE) return true;
  const environment = readText(`/proc/${pid}/environ`, DENIED) ?? '';
  return environment.split('\0').includes(`${SCOPE_VARIABLE}=${PROCESS_SCOPE}`);
}

/** Every process but pid 1, kernel threads, the SSM Agent, its commands' shells, and Squall's own. */
export function targetableProcesses(among = allStatuses()): HostProcess[] {
  const all = among.map((status) => ({ status, argv: argumentsOf(status.pid) }));
  const isSquall = (word: string): boolean => ['agent', 'runs'].some((part) => word.startsWith(`${HOME}/${part}/`));
  const ownLeaders = all.filter(({ status, argv }) => status.pid === status.session && argv.some(isSquall));
  const ownSessions = new Set([process.pid, ...ownLeaders.map(({ status }) => status.pid)]);
  const shell = Number(process.env.SQUALL_SHELL);
  const shellParent = all.find(({ status }) => status.pid === shell)?.status.parent;
  return all
    .filter(({ status, argv }) => {
      if (status.pid === 1 || argv.length === 0 || isSsmAgent(status, argv)) return false;
      if (status.pid === shell || status.parent === shell || status.pid === shellParent) return false;
      if (argv.some((word) => isSquall(word) || word.startsWith(SSM_SCRIPTS))) return false;
      return !ownSessions.has(status.session) && inScope(status.pid);
    })
    .map(({ status, argv }) => ({ ...status, command: argv.join(' ') }));
}

const WAITING_STATE = { tcp: '0A', udp: '07' };

/**
 * The listening ports that each process serves: it holds the listening socket, or a TCP connection accepted from it.
 * `tables` is the net directory of one network namespace, so the same port in another does not match.
 */
export function listeningPorts(
  processes: ProcessId[],
  protocols: ('tcp' | 'udp')[],
  tables: string,
): Map<number, number[]> {
  const portBySocket = new Map<string, number>();
  for (const protocol of protocols) {
    const rows = [protocol, `${protocol}6`].flatMap((table) => parseSocketTable(readText(`${tables}/${table}`)));
    const listeners = rows.filter(({ state }) => state === WAITING_STATE[protocol]);
    const ports = new Set(listeners.map(({ localPort }) => localPort));
    const serving = protocol === 'tcp' ? rows.filter(({ localPort }) => ports.has(localPort)) : listeners;
    for (const { inode, localPort } of serving) portBySocket.set(`socket:[${inode}]`, localPort);
  }
  return new Map(processes.map(({ pid }) => [pid, listSocketPorts(pid, portBySocket)]));
}

/** The remote ports of the processes' TCP connections. */
export function listRemotePorts(processes: ProcessId[]): number[] {
  const rows = ['tcp', 'tcp6'].flatMap((table) => parseSocketTable(readText(`/proc/net/${table}`)));
  const connections = rows.filter(({ remotePort }) => remotePort > 0);
  const portBySocket = new Map(connections.map(({ inode, remotePort }) => [`socket:[${inode}]`, remotePort]));
  return processes.flatMap(({ pid }) => listSocketPorts(pid, portBySocket));
}

function listSocketPorts(pid: number, portBySocket: Map<string, number>): number[] {
  const links = listFolder(`/proc/${pid}/fd`, DENIED).map((fd) => readLink(`/proc/${pid}/fd/${fd}`) ?? '');
  return [...new Set(links.flatMap((link) => portBySocket.get(link) ?? []))];
}

/** A container that restarts keeps the kernel's boot id and gets a new pid 1. */
export function bootId(): string {
  return `${readText('/proc/sys/kernel/random/boot_id')?.trim()}.${readStatus(1)?.startTime}`;
}
