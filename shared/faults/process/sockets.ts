import type { PreparedFault } from '../fault.ts';
import type { Host, ProcessId } from '../host.ts';

/** A row of /proc/net/tcp or /proc/net/udp. */
export interface SocketRow {
  /** Both addresses are in hexadecimal, as 32-bit words in the host's byte order. */
  localAddress: string;
  remoteAddress: string;
  localPort: number;
  remotePort: number;
  /** The kernel's state number in hexadecimal, such as `0A` for LISTEN. */
  state: string;
  /** Unread bytes, or the accept backlog of a listening socket. */
  receiveQueue: number;
  /** `0` for a connection that no process holds. */
  inode: string;
}

export function parseSocketTable(table = ''): SocketRow[] {
  const rows = table.matchAll(/^ *\d+: (\w+):(\w+) (\w+):(\w+) (\w+) \w+:(\w+) +(?:\S+ +){4}(\d+)/gm);
  return [...rows].map(
    ([, localAddress = '', port, remoteAddress = '', remotePort, state = '', queue, inode = '']) => ({
      localAddress,
      remoteAddress,
      localPort: Number(`0x${port}`),
      remotePort: Number(`0x${remotePort}`),
      state,
      receiveQueue: Number(`0x${queue}`),
      inode,
    }),
  );
}

export function listTcpPorts(host: Host, processes: ProcessId[]): number[] {
  return [...new Set([...host.ports(processes, ['tcp']).values()].flat())];
}

/** A probe on another port may still depend on the processes, as through a proxy, so it is never `around`. */
export function classifyByPort(getPorts: () => number[]): NonNullable<PreparedFault['classifyProbe']> {
  return ({ localPort }) => (getPorts().includes(localPort) ? 'through' : undefined);
}

/** The inodes of Unix sockets with a backlog or unread bytes. /proc/net/unix has no queue lengths. */
async function listQueuedUnixSockets(host: Host): Promise<string[]> {
  if (!host.has('ss')) return [];
  const { stdout } = await host.run(['ss', '-Hxan'], { mayFail: true });
  return [...stdout.matchAll(/^u_\w+ +\S+ +[1-9]\d* +\d+ .* (\d+) +\S+ +\d+ *$/gm)].map(([, inode = '']) => inode);
}

/** Returns a function that tells whether a connection or data is waiting for the stopped `processes`. */
export function createInputDetector(host: Host, processes: ProcessId[], tcpPorts: number[]): () => Promise<boolean> {
  let openInodes: Set<string | undefined> | undefined;
  const isOpen = (inode: string): boolean => {
    // A stopped process opens nothing, so its descriptors are read once.
    openInodes ??= new Set(
      processes.flatMap(({ pid }) =>
        host.list(`/proc/${pid}/fd`).map((fd) => host.stat(`/proc/${pid}/fd/${fd}`)?.inode),
      ),
    );
    return openInodes.has(inode);
  };
  return async () => {
    const pid = processes.find((process) => host.status(process))?.pid;
    const listQueued = (protocol: string): SocketRow[] =>
      [protocol, `${protocol}6`]
        .flatMap((table) => parseSocketTable(host.read(`/proc/${pid}/net/${table}`)))
        .filter(({ receiveQueue }) => receiveQueue > 0);
    return (
      listQueued('tcp').some(({ localPort, inode }) => tcpPorts.includes(localPort) || isOpen(inode)) ||
      listQueued('udp').some(({ inode }) => isOpen(inode)) ||
      (await listQueuedUnixSockets(host)).some(isOpen)
    );
  };
}
