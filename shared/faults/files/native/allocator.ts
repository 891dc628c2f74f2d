import type { ThreadPosition } from '../../host.ts';
import { PAGE_BYTES } from './image.ts';
import { assemble, littleEndian, type Piece } from './x86.ts';

/**
 * The stub region is a page of code followed by a page of data, which starts with `MARKER`.
 * The data page is a shared mapping, so forked children add to their parent's counters.
 */
export const REGION_BYTES = 2 * PAGE_BYTES;
export const MARKER = Buffer.from('squall\x00\x02');

const RED_ZONE_BYTES = 128;
const [SYS_MMAP, SYS_MUNMAP] = [9, 11];
const [READ_WRITE, READ_EXECUTE, PRIVATE_ANONYMOUS, FIXED_SHARED_ANONYMOUS] = [3, 5, 0x22, 0x31];

const encode32 = (value: number): string => littleEndian(value, 4);
const emitSyscall = (syscallNumber: number): string => `b8${encode32(syscallNumber)}0f05`;

/**
 * To restart an interrupted system call, the kernel moves the thread back by 2 bytes, to the last jump here. This code
 * applies that move to the return address. The kernel thus still chooses between a restart and EINTR.
 */
// biome-ignore format: one line an instruction
const RESTART: Piece[] = [
  '9c', '48836c241002', '9d', // restart: pushf; sub qword [rsp+16], 2; popf
  'eb02', // jmp entry
  'ebf4', // jmp restart
];

/**
 * Maps the stub region and returns to the interrupted code with every register and flag unchanged, without the agent's
 * help. The address is only a hint to mmap, so no mapping of the program is ever replaced.
 */
// biome-ignore format: one line an instruction
const ENTRY: Piece[] = [
  '9c50515256574150415141524153', // pushf; push rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  '488b7c2450', // mov rdi, [rsp+80]
  `be${encode32(REGION_BYTES)}ba${encode32(READ_EXECUTE)}`, // mov esi, length; mov edx, protection
  `41ba${encode32(PRIVATE_ANONYMOUS)}`, '4983c8ff', '4531c9', // mov r10d, flags; or r8, -1; xor r9d, r9d
  emitSyscall(SYS_MMAP),
  '4885c0', '0f88', { to: 'return' }, // test rax, rax; js
  '4839f8', '4889c7', '0f85', { to: 'unmap' }, // cmp rax, rdi; mov rdi, rax; jne
  `be${encode32(PAGE_BYTES)}`, '4801f7', `ba${encode32(READ_WRITE)}`, // mov esi, length; add rdi, rsi; mov edx, protection
  `41ba${encode32(FIXED_SHARED_ANONYMOUS)}`, // mov r10d, flags
  emitSyscall(SYS_MMAP),
  `41ba${encode32(PRIVATE_ANONYMOUS)}`, // mov r10d, flags, which a seccomp filter sees in munmap
  '4829f7', '4885c0', '0f88', { to: 'unmap' }, // sub rdi, rsi; test rax, rax; js
  `48b8${MARKER.toString('hex')}`, '48890437', // mov rax, MARKER; mov [rdi+rsi], rax
  'e9', { to: 'return' },
  { label: 'unmap' },
  `be${encode32(REGION_BYTES)}`, // mov esi, length
  emitSyscall(SYS_MUNMAP),
  { label: 'return' },
  '415b415a415941585f5e5a59589d', // pop them all; popf
  '488d642408', 'c28000', // lea rsp, [rsp+8]; ret RED_ZONE_BYTES
];

/** It is position-independent and constant, so rewriting it is safe while a thread executes it. */
export const ALLOCATOR_CODE = assemble(0, [...RESTART, ...ENTRY]);

/** The stack frame and the registers that make `thread` call the allocator at `allocatorAddress`. */
export function buildAllocatorCall(
  thread: ThreadPosition,
  allocatorAddress: number,
  regionAddress: number,
): ThreadPosition & { frame: Buffer } {
  const frame = Buffer.from(littleEndian(regionAddress, 8) + littleEndian(thread.instructionPointer, 8), 'hex');
  return {
    instructionPointer: allocatorAddress + assemble(0, RESTART).length,
    stackPointer: thread.stackPointer - RED_ZONE_BYTES - frame.length,
    frame,
  };
}

/** Every system call that the allocator may make, with the values of all six argument registers. */
export function listAllocatorSyscalls(regionAddress: number): { name: string; number: number; args: number[] }[] {
  const rest = [PRIVATE_ANONYMOUS, -1, 0];
  return [
    { name: 'mmap', number: SYS_MMAP, args: [regionAddress, REGION_BYTES, READ_EXECUTE, ...rest] },
    {
      name: 'mmap',
      number: SYS_MMAP,
      args: [regionAddress + PAGE_BYTES, PAGE_BYTES, READ_WRITE, FIXED_SHARED_ANONYMOUS, -1, 0],
    },
    { name: 'munmap', number: SYS_MUNMAP, args: [regionAddress, REGION_BYTES, READ_EXECUTE, ...rest] },
  ];
}
