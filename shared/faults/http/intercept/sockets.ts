import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import type { Traffic } from './redirect.ts';

// Above the ports that Linux gives to outgoing connections by default, and below PROBE_SOURCE_PORTS.
const [FIRST_PROXY_PORT, PROXY_PORTS] = [61_000, 3500];
const RESET_AT_ONCE = 200;
const AWS_LINK = /^\[?(::ffff:)?(169\.254\.|fd00:ec2:)/;

/** Each end is an address and a port, as `ss` writes them. */
export interface TcpSocket {
  local: string;
  peer: string;
  cgroup: string;
  /** NaN, as `fd` is, unless the listing has `--processes` and a process holds the socket. */
  pid: number;
  fd: number;
  program: string;
  inode: string;
  /** Data segments. 0 unless the listing has `--info`. */
  segmentsIn: number;
  segmentsOut: number;
}

export async function listSockets(host: Host, state: string, filter: string, ...flags: string[]): Promise<TcpSocket[]> {
  const { stdout } = await host.run(['ss', '-Htne', ...flags, 'state', state, filter]);
  // `--info` continues each socket on an indented line.
  return stdout
    .replaceAll('\n\t', ' ')
    .split('\n')
    .flatMap((line) => {
      const [, local, peer] = /(\S+:\d+) +(\S+:[\d*]+)/.exec(line) ?? [];
      if (!local || !peer) return [];
      const [, program = '', pid, fd] = /users:\(\("(.*?)",pid=(\d+),fd=(\d+)/.exec(line) ?? [];
      const getField = (name: string): string => new RegExp(` ${name}:/?(\\S*)`).exec(line)?.[1] ?? '';
      const [segmentsIn, segmentsOut] = [Number(getField('data_segs_in')), Number(getField('data_segs_out'))];
      const owner = { program, pid: Number(pid), fd: Number(fd), cgroup: getField('cgroup') };
      return { local, peer, ...owner, inode: getField('ino'), segmentsIn, segmentsOut };
    });
}

export const getPort = (end: string): number => Number(end.slice(end.lastIndexOf(':') + 1));
export const getSocketKey = ({ local, peer }: TcpSocket): string => `${local} ${peer}`;
const unmapped = (end: string): string => end.replace(/^\[::ffff:(.*)\]/, '$1');

/** One for each port that is diverted. */
export async function freePorts(host: Host, traffic: Traffic[]): Promise<number[]> {
  const sockets = await listSockets(host, 'all', `sport >= :${FIRST_PROXY_PORT}`);
  const taken = new Set([...traffic.map(({ port }) => port), ...sockets.map(({ local }) => getPort(local))]);
  const free = Array.from({ length: PROXY_PORTS }, (_, at) => FIRST_PROXY_PORT + at).filter((one) => !taken.has(one));
  // At random, so that the kernel remembers no connection to it from the last fault.
  const chosen = traffic.flatMap(() => free.splice(Math.floor(Math.random() * free.length), 1));
  if (chosen.length === traffic.length) return chosen;
  throw new Refusal('unsupported', `The proxy needs a port from ${FIRST_PROXY_PORT} up, and all of them are in use.`);
}

/**
 * The connections that a redirect came too late for, less those that it would have spared. They are listed once it is in
 * place, or one that opened just before would be missed.
 */
export async function openConnections(
  host: Host,
  { direction, port, proxyPort }: Traffic & { proxyPort: number },
  proxyPid: number,
  spared: string[],
): Promise<TcpSocket[]> {
  const filter = [port, proxyPort].map((one) => `sport = :${one} or dport = :${one}`).join(' or ');
  const known = new Set((await listSockets(host, 'established', filter)).map(getSocketKey));
  // `ss` looks up owners before it lists, so it knows them only of sockets that were there before.
  const sockets = known.size > 0 ? await listSockets(host, 'established', filter, '--processes') : [];
  const isOwn = ({ cgroup, pid }: TcpSocket): boolean =>
    pid === proxyPid || spared.some((path) => `${cgroup}/`.startsWith(`${path}/`));
  const ownEnds = new Set(sockets.filter(isOwn).map(({ local }) => unmapped(local)));
  // A diverted caller's socket still names the port that it called.
  const diverted = new Set(
    sockets.filter(({ local }) => getPort(local) === proxyPort).map(({ peer }) => getPort(peer)),
  );
  const isDirect = ({ local, peer }: TcpSocket): boolean =>
    direction === 'inbound' ? getPort(local) === port : getPort(peer) === port && !diverted.has(getPort(local));
  return sockets.filter(
    (socket) =>
      known.has(getSocketKey(socket)) &&
      isDirect(socket) &&
      !isOwn(socket) &&
      !ownEnds.has(unmapped(socket.peer)) &&
      !AWS_LINK.test(socket.peer),
  );
}

/** The names of the programs that listen on an inbound port, or that are connected to an outbound one now. */
export async function listPrograms(host: Host, { direction, port }: Traffic, proxyPid: number): Promise<string[]> {
  const [state, side] = direction === 'inbound' ? ['listening', 'sport'] : ['established', 'dport'];
  const sockets = await listSockets(host, state, `${side} = :${port}`, '--processes');
  const applications = sockets.filter(
    ({ pid, cgroup }) => pid > 0 && pid !== proxyPid && !cgroup.startsWith('squall/'),
  );
  return [...new Set(applications.map(({ program }) => program))];
}

/** How many it reset. A kernel may be built without the means. */
export async function resetConnections(host: Host, sockets: TcpSocket[]): Promise<number> {
  let reset = 0;
  for (let at = 0; at < sockets.length; at += RESET_AT_ONCE) {
    const each = sockets.slice(at, at + RESET_AT_ONCE).map(({ local, peer }) => `( src ${local} and dst ${peer} )`);
    const filter = each.join(' or ').replace(/%[^\s:]+/g, '');
    const { stdout } = await host.run(['ss', '-HtnK', 'state', 'established', filter], { mayFail: true });
    reset += stdout.split('\n').filter(Boolean).length;
  }
  return reset;
}
