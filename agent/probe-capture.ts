import { close, closeSync, openSync, readSync } from 'node:fs';
import type { ProbeConnection } from '../shared/protocol/probes.ts';
import { getBufferAddress, invokeNamedSyscall } from './syscall.ts';

const AF_PACKET = 17;
const NONBLOCKING_DATAGRAM = 0x2 | 0x800 | 0x80000;
const [SOL_SOCKET, SO_ATTACH_FILTER] = [1, 26];
const CLONE_NEWNET = 0x40000000;
const ETHER_TYPES = { 4: 0x0800, 6: 0x86dd };
const IPV6_HEADER_BYTES = 40;
const CAPTURE_BYTES = 2048;
/** Under heavy traffic the socket never empties, and the agent has a lease to follow. */
const MAX_PACKETS_PER_READ = 500;

/** `isOwn` is true when the request has the capture's User-Agent. */
type CapturedConnection = ProbeConnection & { isOwn: boolean };

type Instruction = [code: number, operand: number, skipIfFalse?: number];

/** Classic BPF that accepts TCP packets whose payload begins with the first 8 bytes of `requestLine`. */
function buildFilter(family: 4 | 6, requestLine: Buffer): Buffer {
  const program: Instruction[] = [
    [0x30, family === 4 ? 9 : 6], // A = protocol
    [0x15, 6, 11], // A == TCP
    family === 4 ? [0xb1, 0] : [0x01, IPV6_HEADER_BYTES], // X = IP header length
    [0x50, 12], // A = the TCP data offset's byte
    [0x54, 0xf0], // A &= 0xf0
    [0x74, 2], // A >>= 2
    [0x0c, 0], // A += X
    [0x07, 0], // X = A, the payload's offset
    [0x40, 0],
    [0x15, requestLine.readUInt32BE(0), 3],
    [0x40, 4],
    [0x15, requestLine.readUInt32BE(4), 1],
    [0x06, CAPTURE_BYTES], // accept
    [0x06, 0], // reject
  ];
  const filter = Buffer.alloc(8 * program.length);
  for (const [index, [code, operand, skipIfFalse = 0]] of program.entries()) {
    filter.writeUInt16LE(code, 8 * index);
    filter.writeUInt8(skipIfFalse, 8 * index + 3);
    filter.writeUInt32LE(operand, 8 * index + 4);
  }
  return filter;
}

/** A socket stays in the network namespace in which it was created. */
function createPacketSocket(namespaceFd: number | undefined): number {
  const create = (): number => invokeNamedSyscall('socket', AF_PACKET, NONBLOCKING_DATAGRAM, 0);
  if (namespaceFd === undefined) return create();
  const ownNamespaceFd = openSync('/proc/self/ns/net', 'r');
  const fd = invokeNamedSyscall('setns', namespaceFd, CLONE_NEWNET) === 0 ? create() : -1;
  invokeNamedSyscall('setns', ownNamespaceFd, CLONE_NEWNET);
  closeSync(ownNamespaceFd);
  return fd;
}

/** Returns no descriptor where the kernel refuses packet sockets. */
function openCapture(family: 4 | 6, requestLine: Buffer, namespaceFd: number | undefined): number[] {
  const fd = createPacketSocket(namespaceFd);
  if (fd < 0) return [];
  const filter = buildFilter(family, requestLine);
  const program = Buffer.alloc(16);
  program.writeUInt16LE(filter.length / 8);
  program.writeBigUInt64LE(getBufferAddress(filter), 8);
  // Bound to one EtherType, the socket receives only arriving packets.
  const address = Buffer.alloc(20);
  address.writeUInt16LE(AF_PACKET);
  address.writeUInt16BE(ETHER_TYPES[family], 2);
  const isOpen =
    invokeNamedSyscall('setsockopt', fd, SOL_SOCKET, SO_ATTACH_FILTER, program, program.length) === 0 &&
    invokeNamedSyscall('bind', fd, address, address.length) === 0;
  if (!isOpen) closeSync(fd);
  return isOpen ? [fd] : [];
}

function parseConnection(packet: Buffer): ProbeConnection {
  const isIpv4 = packet.readUInt8(0) >> 4 === 4;
  const tcpOffset = isIpv4 ? 4 * (packet.readUInt8(0) & 0xf) : IPV6_HEADER_BYTES;
  const remoteAddress = isIpv4
    ? packet.subarray(12, 16).join('.')
    : packet.toString('hex', 8, 24).replace(/(.{4})(?=.)/g, '$1:');
  return { localPort: packet.readUInt16BE(tcpOffset + 2), remoteAddress };
}

/**
 * Finds the connections on which requests for one URL arrive, also through a load balancer or a local proxy.
 * It only reads, so there is nothing to undo. It cannot read TLS.
 */
export class ProbeCapture {
  readonly #requestLine: Buffer;
  readonly #userAgent: string;
  readonly #fds: number[];

  constructor(method: string, url: URL, userAgent: string, namespaceFd?: number) {
    this.#userAgent = userAgent;
    this.#requestLine = Buffer.from(`${method} ${url.pathname}${url.search} HTTP/`);
    this.#fds = ([4, 6] as const).flatMap((family) => openCapture(family, this.#requestLine, namespaceFd));
  }

  /** The connections of the requests that arrived since the last call. */
  readConnections(): CapturedConnection[] {
    const buffer = Buffer.allocUnsafe(CAPTURE_BYTES);
    const connections: CapturedConnection[] = [];
    for (const fd of this.#fds) {
      try {
        for (let count = 0; count < MAX_PACKETS_PER_READ; count++) {
          const packet = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, null));
          // Without a User-Agent, a request may be ours from a gateway that drops headers.
          if (!packet.includes(this.#requestLine) || !/\nuser-agent:/i.test(packet.toString('latin1'))) continue;
          connections.push({ ...parseConnection(packet), isOwn: packet.includes(this.#userAgent) });
        }
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
      }
    }
    return connections;
  }

  /** Closing a packet socket blocks for an RCU grace period, so it happens on the thread pool. */
  close(): void {
    for (const fd of this.#fds.splice(0)) close(fd, () => {});
  }
}
