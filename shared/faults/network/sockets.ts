import { SocketAddress } from 'node:net';
import type { Host } from '../host.ts';
import { parseSocketTable } from '../process/sockets.ts';
import { normalizeAddress } from './cidr.ts';

export interface HostSocket {
  protocol: 'tcp' | 'udp';
  connected: boolean;
  localAddress: string;
  localPort: number;
  remoteAddress: string;
  /** 0 unless the socket is connected. */
  remotePort: number;
  pids: number[];
}

const SOCKET_LINE = /^(tcp|udp) +(\S+) +\d+ +\d+ +(\S+):(\d+) +(\S+):(\d+|\*)(.*)$/gm;

/** Decodes an address of /proc/net. Both supported architectures are little-endian. */
export function decodeProcAddress(hex: string): string {
  const bytes = Buffer.from(hex, 'hex').swap32();
  if (bytes.length === 4) return bytes.join('.');
  const address = bytes.toString('hex').replace(/(.{4})(?!$)/g, '$1:');
  return normalizeAddress(new SocketAddress({ address, family: 'ipv6' }).address);
}

/** Only for a host without `ss`, because this blocks the agent while it reads every file descriptor. */
function readProcSockets(host: Host): HostSocket[] {
  const processes = host.processes();
  const descriptors = processes.flatMap(({ pid }) =>
    host.list(`/proc/${pid}/fd`).map((fd) => ({ pid, inode: host.stat(`/proc/${pid}/fd/${fd}`)?.inode })),
  );
  const descriptorsByInode = Map.groupBy(descriptors, ({ inode }) => inode);
  const directory = host.container ? `/proc/${host.container.init()?.pid}/net` : '/proc/net';
  return (['tcp', 'udp'] as const).flatMap((protocol) =>
    [protocol, `${protocol}6`]
      .flatMap((table) => parseSocketTable(host.read(`${directory}/${table}`)))
      .map(({ localAddress, localPort, remoteAddress, remotePort, inode }) => ({
        protocol,
        connected: remotePort > 0,
        localAddress: decodeProcAddress(localAddress),
        localPort,
        remoteAddress: decodeProcAddress(remoteAddress),
        remotePort,
        pids: descriptorsByInode.get(inode)?.map(({ pid }) => pid) ?? [],
      })),
  );
}

/** The TCP and UDP sockets of the target's network namespace. */
export async function listSockets(host: Host): Promise<HostSocket[]> {
  if (!host.has('ss')) return readProcSockets(host);
  const lines = (await host.run(['ss', '-Htuanp'])).stdout.matchAll(SOCKET_LINE);
  return [...lines].map(([, protocol, state, local = '', localPort, remote = '', remotePort, users = '']) => ({
    protocol: protocol as HostSocket['protocol'],
    connected: state !== 'LISTEN' && state !== 'UNCONN',
    localAddress: normalizeAddress(local),
    localPort: Number(localPort),
    remoteAddress: normalizeAddress(remote),
    remotePort: Number(remotePort) || 0,
    pids: (users.match(/(?<=,pid=)\d+(?=,fd=)/g) ?? []).map(Number),
  }));
}
