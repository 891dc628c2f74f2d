import { closeSync, readSync } from 'node:fs';
import { COMPAT_CHAIN } from '../../../shared/faults/network/delay/protocol.ts';
import { invokeNamedSyscall } from '../../syscall.ts';
import { AF_NETLINK, NETLINK_NETFILTER, openRawSocket } from './kernel.ts';

const NFNL_SUBSYS_NFTABLES = 10;
const MESSAGE_TYPES = { batchBegin: 16, batchEnd: 17, newRule: (NFNL_SUBSYS_NFTABLES << 8) | 6 };
const FLAGS = { request: 1, acknowledge: 4, create: 0x400, append: 0x800 };
const NFPROTO_INET = 1;
const NESTED = 0x8000;
const NFQUEUE_REVISION = 3;
const NFQ_FLAG_BYPASS = 1;

function encodeAttribute(type: number, ...values: (Buffer | string)[]): Buffer {
  const value = Buffer.concat(values.map((part) => (typeof part === 'string' ? Buffer.from(`${part}\0`) : part)));
  const attribute = Buffer.alloc((4 + value.length + 3) & ~3);
  attribute.writeUInt16LE(type, attribute.writeUInt16LE(4 + value.length));
  value.copy(attribute, 4);
  return attribute;
}

/** `struct nlmsghdr` and `struct nfgenmsg`, followed by the attributes. */
function encodeMessage(type: number, flags: number, attributes: Buffer[] = []): Buffer {
  const message = Buffer.concat([Buffer.alloc(20), ...attributes]);
  message.writeUInt32LE(message.length);
  message.writeUInt16LE(FLAGS.request | flags, message.writeUInt16LE(type, 4));
  if (attributes.length > 0) message.writeUInt8(NFPROTO_INET, 16);
  else message.writeUInt16BE(NFNL_SUBSYS_NFTABLES, 18);
  return message;
}

/**
 * Appends a rule with iptables' NFQUEUE target to COMPAT_CHAIN of the fault's nftables table, for a kernel without
 * nft_queue. The kernel accepts such a rule, but nft has no syntax for it. Deleting the table removes it.
 */
export function appendCompatQueueRule(table: string, queueNumber: number): void {
  const revision = Buffer.alloc(4);
  revision.writeUInt32BE(NFQUEUE_REVISION);
  // `struct xt_NFQ_info_v3`: the first queue, the number of queues and the flags, padded to 8 bytes.
  const options = Buffer.from(Uint16Array.of(queueNumber, 1, NFQ_FLAG_BYPASS, 0).buffer);
  const target = [encodeAttribute(1, 'NFQUEUE'), encodeAttribute(2, revision), encodeAttribute(3, options)];
  const expression = encodeAttribute(NESTED | 1, encodeAttribute(1, 'target'), encodeAttribute(NESTED | 2, ...target));
  const rule = [encodeAttribute(1, table), encodeAttribute(2, COMPAT_CHAIN), encodeAttribute(NESTED | 4, expression)];
  const batch = Buffer.concat([
    encodeMessage(MESSAGE_TYPES.batchBegin, 0),
    encodeMessage(MESSAGE_TYPES.newRule, FLAGS.acknowledge | FLAGS.create | FLAGS.append, rule),
    encodeMessage(MESSAGE_TYPES.batchEnd, 0),
  ]);
  const socketFd = openRawSocket(AF_NETLINK, NETLINK_NETFILTER);
  const response = Buffer.alloc(4096);
  invokeNamedSyscall('write', socketFd, batch, batch.length);
  readSync(socketFd, response, 0, response.length, null);
  closeSync(socketFd);
  const errno = -response.readInt32LE(16);
  if (errno === 0) return;
  throw new Error(
    `The NFQUEUE rule was refused with errno ${errno}. The kernel needs nft_queue, or xt_NFQUEUE and nft_compat.`,
  );
}
