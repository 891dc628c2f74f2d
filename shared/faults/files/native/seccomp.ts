import { littleEndian } from './x86.ts';

const AUDIT_ARCH_X86_64 = 0xc000003e;
const [RET_ALLOW, RET_LOG] = [0x7fff, 0x7ffc];
const [LD, LDX, ST, STX, ALU, JMP, RET] = [0, 1, 2, 3, 4, 5, 6];
const [MODE_ABS, MODE_MEM, MODE_LEN] = [0x20, 0x60, 0x80];

type Operation<Result> = (accumulator: number, operand: number) => Result;

/** Both tables are indexed by the high 4 bits of the opcode. */
const ARITHMETIC: Operation<number>[] = [
  (left, right) => left + right,
  (left, right) => left - right,
  Math.imul,
  (left, right) => left / right,
  (left, right) => left | right,
  (left, right) => left & right,
  (left, right) => left << right,
  (left, right) => left >>> right,
  (left) => -left,
  (left, right) => left % right,
  (left, right) => left ^ right,
];
const CONDITIONS: Record<number, Operation<boolean>> = {
  1: (left, right) => left === right,
  2: (left, right) => left > right,
  3: (left, right) => left >= right,
  4: (left, right) => (left & right) !== 0,
};

/** Interprets a classic BPF program that the kernel has already validated. */
function runFilter(filter: Buffer, data: Buffer): number {
  const scratch = new Uint32Array(16);
  let [accumulator, index] = [0, 0];
  for (let offset = 0; offset < filter.length; offset += 8) {
    const [opcode, constant] = [filter.readUInt16LE(offset), filter.readUInt32LE(offset + 4)];
    const [kind, mode, operation] = [opcode & 7, opcode & 0xe0, opcode >> 4];
    const operand = opcode & 8 ? index : constant;
    const load = (): number => {
      if (mode === MODE_ABS) return data.readUInt32LE(constant);
      if (mode === MODE_MEM) return scratch[constant] ?? 0;
      return mode === MODE_LEN ? data.length : constant;
    };
    if (kind === LD) accumulator = load();
    else if (kind === LDX) index = load();
    else if (kind === ST) scratch[constant] = accumulator;
    else if (kind === STX) scratch[constant] = index;
    else if (kind === ALU) {
      // Division by zero ends the program with SECCOMP_RET_KILL_THREAD.
      if (operation === 3 && operand === 0) return 0;
      accumulator = (ARITHMETIC[operation]?.(accumulator, operand) ?? 0) >>> 0;
    } else if (kind === JMP) {
      const condition = CONDITIONS[operation];
      offset += 8 * (condition ? filter.readUInt8(offset + (condition(accumulator, operand) ? 2 : 3)) : constant);
    } else if (kind === RET) return opcode & 0x10 ? accumulator : constant;
    else if (opcode & 0x80) accumulator = index;
    else index = accumulator;
  }
  return 0;
}

/** Whether every one of `filters` lets the kernel execute `syscall`, when it is made from `instructionPointer`. */
export function allowsSyscall(
  filters: Buffer[],
  syscall: { number: number; args: number[] },
  instructionPointer: number,
): boolean {
  const header = [syscall.number, AUDIT_ARCH_X86_64].map((value) => littleEndian(value, 4));
  const registers = [instructionPointer, ...syscall.args].map((value) => littleEndian(value, 8));
  const seccompData = Buffer.from([...header, ...registers].join(''), 'hex');
  return filters.every((filter) => [RET_ALLOW, RET_LOG].includes(runFilter(filter, seccompData) >>> 16));
}
