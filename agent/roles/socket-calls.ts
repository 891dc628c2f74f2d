import { invokeNamedSyscall } from '../syscall.ts';

export type SocketOption = [level: number, name: number];

export function encodeIntegers(...values: number[]): Buffer {
  return Buffer.from(Int32Array.from(values).buffer);
}

export function setSocketOption(fd: number, option: SocketOption, value: number): boolean {
  return invokeNamedSyscall('setsockopt', fd, ...option, encodeIntegers(value), 4) === 0;
}

export function getSocketOption(fd: number, option: SocketOption, sizeBytes: number): Buffer | undefined {
  const value = Buffer.alloc(sizeBytes);
  return invokeNamedSyscall('getsockopt', fd, ...option, value, encodeIntegers(sizeBytes)) === 0 ? value : undefined;
}
