import { littleEndian, type Piece } from './x86.ts';

/** The addresses of the byte that switches the stub on, and of its two 8-byte counters. */
export interface Variables {
  armed: number;
  calls: number;
  fired: number;
}

/** Code that runs in place of a call, or before it. An optimised caller may rely on any register, so it keeps them all. */
export type Action = (at: Variables) => Piece[];

/** A waiting call looks at the switch this often, so the undo lets it go. */
const SLICE_MS = 100;
/** 2^32 over the golden ratio: its multiples spread evenly, and follow no short pattern in the calls. */
const SPREAD = 0x9e3779b1;

const unlessArmed = ({ armed }: Variables, to: string): Piece[] => [
  '803d',
  { to: armed, bytesAfter: 1 },
  '00',
  '0f84',
  { to },
];
const countFiring = ({ fired }: Variables): Piece[] => ['f048ff05', { to: fired }];

export function returning(value: bigint | 'void'): Action {
  return (at) => [...countFiring(at), value === 'void' ? '' : `48b8${littleEndian(value, 8)}`, 'c3'];
}

export function sleeping(delayMs: number): Action {
  const slices = Math.ceil(delayMs / SLICE_MS);
  // biome-ignore format: one line an instruction
  return (at) => [
    '5051525657415041524153', // push rax, rcx, rdx, rsi, rdi, r8, r10, r11
    ...countFiring(at),
    `41b8${littleEndian(slices, 4)}`, // mov r8d, slices
    { label: 'slice' },
    `68${littleEndian(Math.round((delayMs * 1e6) / slices), 4)}6a00`, // push nanoseconds; push 0
    { label: 'sleep' },
    'b8e6000000bf0100000031f64889e24989e20f05', // clock_nanosleep(CLOCK_MONOTONIC, 0, rsp, rsp)
    '83f8fc', '0f84', { to: 'sleep' }, // after EINTR, sleep the rest
    '5959', // pop rcx, twice
    '85c0', '0f84', { to: 'slept' },
    'f048ff0d', { to: at.fired }, 'e9', { to: 'done' }, // a call that could not sleep does not count
    { label: 'slept' },
    ...unlessArmed(at, 'done'),
    '41ffc8', '0f85', { to: 'slice' }, // dec r8d
    { label: 'done' },
    '415b415a41585f5e5a5958', // pop them all
  ];
}

/** Counts each call, gives `percent` of them to the action, and goes on with `resume` unless the action returned. */
export function stub(at: Variables, percent: number, action: Action, resume: Piece[]): Piece[] {
  // biome-ignore format: one line an instruction
  return [
    ...unlessArmed(at, 'resume'),
    '50b801000000', // push rax; mov eax, 1
    'f0480fc105', { to: at.calls }, // lock xadd [calls], rax
    `69c0${littleEndian(SPREAD, 4)}`, // imul eax, SPREAD
    `3d${littleEndian(Math.ceil((percent / 100) * 2 ** 32) - 1, 4)}`, // cmp eax, threshold
    '58', '0f87', { to: 'resume' }, // pop rax; ja
    ...action(at),
    { label: 'resume' },
    ...resume,
  ];
}
