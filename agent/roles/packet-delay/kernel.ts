import { fstatSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { invokeNamedSyscall } from '../../syscall.ts';

export const SOL_SOCKET = 1;
export const AF_NETLINK = 16;
export const NETLINK_NETFILTER = 12;
const SOCK_RAW_NONBLOCKING = 0x803;
const POLLIN = 1;
const CLOCK_MONOTONIC = 1;
const NS_GET_USERNS = 0xb701;
const INITIAL_USER_NAMESPACE_INODE = 0xeffffffd;

export function openRawSocket(family: number, protocol: number): number {
  return invokeNamedSyscall('socket', family, SOCK_RAW_NONBLOCKING, protocol);
}

export function setSocketOption(socketFd: number, level: number, option: number, value: number): boolean {
  return invokeNamedSyscall('setsockopt', socketFd, level, option, Buffer.from(Int32Array.of(value).buffer), 4) === 0;
}

/** Whether the initial user namespace owns this process's network namespace. */
export function isInInitialUserNamespace(): boolean {
  const namespaceFd = invokeNamedSyscall('ioctl', openSync('/proc/self/ns/net', 'r'), NS_GET_USERNS);
  return namespaceFd >= 0 && fstatSync(namespaceFd).ino === INITIAL_USER_NAMESPACE_INODE;
}

/** Returns a function that restarts a timer. At `timeoutSeconds` the kernel kills this process, even if it is stopped. */
export function createKillTimer(timeoutSeconds: number): () => void {
  const signalEvent = Buffer.alloc(64);
  signalEvent.writeInt32LE(constants.signals.SIGKILL, 8);
  const timerId = Buffer.alloc(4);
  if (invokeNamedSyscall('timer_create', CLOCK_MONOTONIC, signalEvent, timerId) < 0)
    throw new Error('timer_create failed.');
  const expiration = Buffer.alloc(32);
  expiration.writeInt32LE(timeoutSeconds, 16);
  return () => void invokeNamedSyscall('timer_settime', timerId.readInt32LE(), 0, expiration);
}

/** Returns a function that blocks for up to `timeoutMs`, under 1,000, and returns a bit for each readable descriptor. */
export function createPoller(descriptors: number[]): (timeoutMs: number) => number {
  const requests = Buffer.alloc(8 * descriptors.length);
  const timeout = Buffer.alloc(16);
  for (const [index, descriptor] of descriptors.entries()) {
    requests.writeInt32LE(descriptor, 8 * index);
    requests.writeInt16LE(POLLIN, 8 * index + 4);
  }
  return (timeoutMs) => {
    timeout.writeUInt32LE(Math.ceil(Math.max(0, timeoutMs) * 1e6), 8);
    if (invokeNamedSyscall('ppoll', requests, descriptors.length, timeout) <= 0) return 0;
    let readyBits = 0;
    for (let index = 0; index < descriptors.length; index++) {
      if (requests.readInt16LE(8 * index + 6) !== 0) readyBits |= 1 << index;
    }
    return readyBits;
  };
}
