import { readSync } from 'node:fs';
import { getBufferAddress, invokeNamedSyscall } from '../../syscall.ts';
import { AF_NETLINK, NETLINK_NETFILTER, openRawSocket, SOL_SOCKET, setSocketOption } from './kernel.ts';

const SOL_NETLINK = 270;
const OPTIONS = { SO_RCVBUF: 8, SO_RCVBUFFORCE: 33, NETLINK_NO_ENOBUFS: 5 };
const MESSAGE_TYPES = { packet: 0x300, verdict: 0x301, config: 0x302 };
const MESSAGE_FLAGS = { request: 1, acknowledge: 4 };
const ATTRIBUTES = { packetHeader: 1, verdictHeader: 2, mark: 3, payload: 10, capturedLength: 13 };
const CONFIG_ATTRIBUTES = { command: 1, parameters: 2, maxLength: 3, mask: 4, flags: 5 };
const BIND_COMMAND = 1;
const COPY_PACKET = 2;
const FAIL_OPEN = 1;
const NF_INET_LOCAL_OUT = 3;
/** `struct nlmsghdr` and `struct nfgenmsg`. */
const HEADER_BYTES = 20;
const MMSGHDR_BYTES = 64;
const IOVEC_BYTES = 16;
const MAX_MESSAGE_BYTES = 2 ** 16 + 4096;
const RECEIVE_BUFFER_BYTES = 16 * 2 ** 20;
const BATCH_SIZE = 32;

export const MAX_PAYLOAD_BYTES = 65_531;
export const NF_DROP = 0;
export const NF_ACCEPT = 1;
export const getRequeueVerdict = (queueNumber: number): number => queueNumber * 2 ** 16 + 3;

const alignLength = (byteCount: number): number => (byteCount + 3) & ~3;

/** Valid only during the callback of `receive`. */
export interface ReceivedPacket {
  id: number;
  /** Sent by a socket of this host. */
  isLocal: boolean;
  mark: number;
  buffer: Buffer;
  /** Of the IP header in `buffer`. */
  offset: number;
  /** Above MAX_PAYLOAD_BYTES, `buffer` holds only the start of the packet. */
  byteCount: number;
}

/** An NFQUEUE. The kernel keeps each packet until its verdict, and drops those that remain when this process exits. */
export class NetfilterQueue {
  readonly socketFd = openRawSocket(AF_NETLINK, NETLINK_NETFILTER);
  readonly queueNumber: number;
  /** Packets that the kernel accepted by itself, because the socket's receive buffer was full. */
  bypassCount = 0;
  readonly #input = Buffer.alloc(BATCH_SIZE * MAX_MESSAGE_BYTES);
  readonly #inputHeaders = Buffer.alloc(BATCH_SIZE * (MMSGHDR_BYTES + IOVEC_BYTES));
  readonly #packet: ReceivedPacket = { id: 0, isLocal: false, mark: 0, buffer: this.#input, offset: 0, byteCount: 0 };
  readonly output = Buffer.alloc(2 * MAX_MESSAGE_BYTES);
  #outputBytes = 0;

  /** `failsOpen` accepts a packet that the socket cannot take. Otherwise the kernel drops it. */
  constructor(queueNumber: number, failsOpen: boolean) {
    this.queueNumber = queueNumber;
    setSocketOption(this.socketFd, SOL_NETLINK, OPTIONS.NETLINK_NO_ENOBUFS, 1);
    // In a user namespace, net.core.rmem_max limits the size.
    if (!setSocketOption(this.socketFd, SOL_SOCKET, OPTIONS.SO_RCVBUFFORCE, RECEIVE_BUFFER_BYTES)) {
      setSocketOption(this.socketFd, SOL_SOCKET, OPTIONS.SO_RCVBUF, RECEIVE_BUFFER_BYTES);
    }
    for (let index = 0; index < BATCH_SIZE; index++) {
      const headers = this.#inputHeaders;
      const vectorOffset = BATCH_SIZE * MMSGHDR_BYTES + index * IOVEC_BYTES;
      headers.writeBigUInt64LE(getBufferAddress(headers) + BigInt(vectorOffset), index * MMSGHDR_BYTES + 16);
      headers.writeUInt32LE(1, index * MMSGHDR_BYTES + 24);
      headers.writeBigUInt64LE(getBufferAddress(this.#input) + BigInt(index * MAX_MESSAGE_BYTES), vectorOffset);
      headers.writeUInt32LE(MAX_MESSAGE_BYTES, vectorOffset + 8);
    }
    this.#bind(failsOpen);
  }

  /** Calls `handlePacket` for up to BATCH_SIZE pending packets, and returns whether more may be pending. */
  receive(handlePacket: (packet: ReceivedPacket) => void): boolean {
    const messageCount = invokeNamedSyscall('recvmmsg', this.socketFd, this.#inputHeaders, BATCH_SIZE);
    const packet = this.#packet;
    const input = this.#input;
    for (let start = 0; start < messageCount * MAX_MESSAGE_BYTES; start += MAX_MESSAGE_BYTES) {
      // Any other message is the error for a verdict on a packet that the kernel has flushed.
      if (input.readUInt16LE(start + 4) !== MESSAGE_TYPES.packet) continue;
      const expectedId = packet.id + 1;
      const end = start + input.readUInt32LE(start);
      packet.byteCount = 0;
      packet.mark = 0;
      for (let offset = start + HEADER_BYTES; offset < end; offset += alignLength(input.readUInt16LE(offset))) {
        const type = input.readUInt16LE(offset + 2);
        if (type === ATTRIBUTES.packetHeader) {
          packet.id = input.readUInt32BE(offset + 4);
          packet.isLocal = input[offset + 10] === NF_INET_LOCAL_OUT;
        } else if (type === ATTRIBUTES.mark) {
          packet.mark = input.readUInt32BE(offset + 4);
        } else if (type === ATTRIBUTES.capturedLength) {
          packet.byteCount = input.readUInt32BE(offset + 4);
        } else if (type === ATTRIBUTES.payload) {
          packet.offset = offset + 4;
          packet.byteCount ||= input.readUInt16LE(offset) - 4;
        }
      }
      this.bypassCount += Math.max(0, (packet.id - expectedId) | 0);
      handlePacket(packet);
    }
    return messageCount === BATCH_SIZE;
  }

  /** With `payloadBytes`, the caller writes the packet's new content at the returned offset of `output`. */
  addVerdict(id: number, verdict: number, payloadBytes = 0): number {
    const messageBytes = HEADER_BYTES + 12 + (payloadBytes > 0 ? 4 + alignLength(payloadBytes) : 0);
    this.#addHeader(MESSAGE_TYPES.verdict, MESSAGE_FLAGS.request, messageBytes);
    const offset = this.#addAttribute(ATTRIBUTES.verdictHeader, 8);
    this.output.writeUInt32BE(id, this.output.writeUInt32BE(verdict, offset));
    return payloadBytes > 0 ? this.#addAttribute(ATTRIBUTES.payload, payloadBytes) : 0;
  }

  /** The kernel has applied the verdicts when this returns. */
  flush(): void {
    if (this.#outputBytes === 0) return;
    if (invokeNamedSyscall('write', this.socketFd, this.output, this.#outputBytes) < 0) {
      throw new Error(`The write of ${this.#outputBytes} bytes to NFQUEUE ${this.queueNumber} failed.`);
    }
    this.#outputBytes = 0;
  }

  #bind(failsOpen: boolean): void {
    const { output } = this;
    this.#addHeader(MESSAGE_TYPES.config, MESSAGE_FLAGS.request | MESSAGE_FLAGS.acknowledge, HEADER_BYTES + 44);
    output.writeUInt8(BIND_COMMAND, this.#addAttribute(CONFIG_ATTRIBUTES.command, 4));
    const parametersOffset = this.#addAttribute(CONFIG_ATTRIBUTES.parameters, 5);
    output.writeUInt8(COPY_PACKET, output.writeUInt32BE(MAX_PAYLOAD_BYTES, parametersOffset));
    // `DelayQueue` limits the length, in bytes.
    output.writeUInt32BE(2 ** 31 - 1, this.#addAttribute(CONFIG_ATTRIBUTES.maxLength, 4));
    output.writeUInt32BE(FAIL_OPEN, this.#addAttribute(CONFIG_ATTRIBUTES.mask, 4));
    output.writeUInt32BE(failsOpen ? FAIL_OPEN : 0, this.#addAttribute(CONFIG_ATTRIBUTES.flags, 4));
    this.flush();
    readSync(this.socketFd, this.#input, 0, MAX_MESSAGE_BYTES, null);
    const errno = -this.#input.readInt32LE(16);
    if (errno === 0) return;
    throw new Error(
      `Binding NFQUEUE ${this.queueNumber} failed with errno ${errno}. It needs the kernel module nfnetlink_queue.`,
    );
  }

  #addHeader(type: number, flags: number, messageBytes: number): void {
    if (this.#outputBytes + messageBytes > this.output.length) this.flush();
    const { output } = this;
    const start = this.#outputBytes;
    output.writeUInt32LE(messageBytes, start);
    output.writeUInt16LE(type, start + 4);
    output.writeUInt16LE(flags, start + 6);
    output.fill(0, start + 8, start + 18);
    this.#outputBytes = output.writeUInt16BE(this.queueNumber, start + 18);
  }

  /** Returns the offset of the attribute's value. */
  #addAttribute(type: number, valueBytes: number): number {
    const valueOffset = this.output.writeUInt16LE(type, this.output.writeUInt16LE(4 + valueBytes, this.#outputBytes));
    this.#outputBytes = valueOffset + alignLength(valueBytes);
    return valueOffset;
  }
}
