type Argument = number | Buffer;

let libcSyscall: ((...args: (bigint | Buffer)[]) => unknown) | undefined;

/** Makes a raw system call and returns its result, which is -1 on any error. `node:ffi` loads at the first call. */
export function invokeSyscall(syscallNumber: number, ...args: Argument[]): number {
  libcSyscall ??= process.getBuiltinModule('node:ffi').dlopen(null, {
    syscall: { arguments: ['i64', 'pointer', 'pointer', 'pointer', 'pointer', 'pointer'], return: 'i64' },
  }).functions.syscall as NonNullable<typeof libcSyscall>;
  const registers = Array.from({ length: 5 }, (_, index) => args[index] ?? 0);
  const values = [syscallNumber, ...registers].map((value) => (typeof value === 'number' ? BigInt(value) : value));
  return Number(libcSyscall(...values));
}

/** The address of the first byte of `buffer`, for a pointer field in a structure. The caller keeps `buffer` alive. */
export function getBufferAddress(buffer: Buffer): bigint {
  return process.getBuiltinModule('node:ffi').getRawPointer(buffer);
}

/** The number of each system call on x86-64 and on arm64. */
const SYSCALL_NUMBERS = {
  read: [0, 63],
  write: [1, 64],
  ioctl: [16, 29],
  socket: [41, 198],
  sendmsg: [46, 211],
  shutdown: [48, 210],
  bind: [49, 200],
  setsockopt: [54, 208],
  getsockopt: [55, 209],
  capset: [126, 91],
  prctl: [157, 167],
  timer_create: [222, 107],
  timer_settime: [223, 110],
  ppoll: [271, 73],
  recvmmsg: [299, 243],
  setns: [308, 268],
  pidfd_open: [434, 434],
  pidfd_getfd: [438, 438],
} as const;

/** As `invokeSyscall`, on either architecture. */
export function invokeNamedSyscall(name: keyof typeof SYSCALL_NUMBERS, ...args: Argument[]): number {
  return invokeSyscall(SYSCALL_NUMBERS[name][process.arch === 'arm64' ? 1 : 0], ...args);
}
