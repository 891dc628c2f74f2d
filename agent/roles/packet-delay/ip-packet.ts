import { DUPLICATE_MARK } from '../../../shared/faults/network/delay/protocol.ts';
import { getBufferAddress, invokeNamedSyscall } from '../../syscall.ts';
import { openRawSocket, SOL_SOCKET, setSocketOption } from './kernel.ts';

const IPV6_HEADER_BYTES = 40;
const IPPROTO_RAW = 255;
const SO_MARK = 36;
/** The offsets of the destination address in the IP header, and of the address in `struct sockaddr`. */
const IPV4 = { family: 2, headerOffset: 16, socketOffset: 4, addressBytes: 4 };
const IPV6 = { family: 10, headerOffset: 24, socketOffset: 8, addressBytes: 16 };

const isIpv6 = (buffer: Buffer, offset: number): boolean => buffer.readUInt8(offset) >> 4 === 6;

/** Leaves the IPv4 header checksum unchanged, so it is valid again once the original length is restored. */
export function setPacketLength(buffer: Buffer, offset: number, byteCount: number): void {
  if (isIpv6(buffer, offset)) buffer.writeUInt16BE(byteCount - IPV6_HEADER_BYTES, offset + 4);
  else buffer.writeUInt16BE(byteCount, offset + 2);
}

/** Spares the IP header, because the kernel has already routed the packet by it. */
export function flipRandomBit(buffer: Buffer, byteCount: number): void {
  const headerBytes = isIpv6(buffer, 0) ? IPV6_HEADER_BYTES : 4 * (buffer.readUInt8(0) & 0xf);
  if (byteCount <= headerBytes) return;
  const index = headerBytes + Math.floor(Math.random() * (byteCount - headerBytes));
  buffer.writeUInt8(buffer.readUInt8(index) ^ (1 << Math.floor(Math.random() * 8)), index);
}

/** Returns a function that sends the IP packet at the start of `packet` through a raw socket, with DUPLICATE_MARK. */
export function createDuplicateSender(): (packet: Buffer, byteCount: number) => boolean {
  const [ipv4Fd = -1, ipv6Fd = -1] = [IPV4, IPV6].map(({ family }) => {
    const socketFd = openRawSocket(family, IPPROTO_RAW);
    return setSocketOption(socketFd, SOL_SOCKET, SO_MARK, DUPLICATE_MARK) ? socketFd : -1;
  });
  const address = Buffer.alloc(28);
  const vector = Buffer.alloc(16);
  const message = Buffer.alloc(56);
  message.writeUInt32LE(address.length, message.writeBigUInt64LE(getBufferAddress(address)));
  message.writeUInt32LE(1, message.writeBigUInt64LE(getBufferAddress(vector), 16));
  return (packet, byteCount) => {
    const { family, headerOffset, socketOffset, addressBytes } = isIpv6(packet, 0) ? IPV6 : IPV4;
    address.fill(0).writeUInt16LE(family);
    packet.copy(address, socketOffset, headerOffset, headerOffset + addressBytes);
    vector.writeUInt32LE(byteCount, vector.writeBigUInt64LE(getBufferAddress(packet)));
    return invokeNamedSyscall('sendmsg', family === IPV6.family ? ipv6Fd : ipv4Fd, message) > 0;
  };
}
