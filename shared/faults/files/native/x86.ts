/** Hex digits, a place to jump to, or four bytes that give the distance to a label or an address. */
export type Piece = string | { label: string } | { to: string | number; bytesAfter?: number };

export interface Instruction {
  address: number;
  hex: string;
  /** In AT&T syntax, as objdump prints it. */
  text: string;
}

export function littleEndian(value: number | bigint, bytes: 4 | 8): string {
  const digits = BigInt.asUintN(bytes * 8, BigInt(value))
    .toString(16)
    .padStart(bytes * 2, '0');
  return Buffer.from(digits, 'hex').reverse().toString('hex');
}

function sizeOf(piece: Piece): number {
  if (typeof piece === 'string') return piece.length / 2;
  return 'to' in piece ? 4 : 0;
}

export function assemble(origin: number, pieces: Piece[]): Buffer {
  let next = origin;
  const ends = pieces.map((piece) => {
    next += sizeOf(piece);
    return next;
  });
  const labelled = (name: string): number =>
    ends[pieces.findIndex((piece) => typeof piece === 'object' && 'label' in piece && piece.label === name)] ??
    Number.NaN;
  const hex = pieces.map((piece, index) => {
    if (typeof piece === 'string') return piece;
    if ('label' in piece) return '';
    const target = typeof piece.to === 'string' ? labelled(piece.to) : piece.to;
    const distance = target - (ends[index] ?? 0) - (piece.bytesAfter ?? 0);
    if (!(Math.abs(distance) < 2 ** 31)) throw new Error(`${piece.to} is out of reach of a jump.`);
    return littleEndian(distance, 4);
  });
  return Buffer.from(hex.join(''), 'hex');
}

export function parseDisassembly(listing: string): Instruction[] {
  return [...listing.matchAll(/^ *([\da-f]+):\t([\da-f ]+)\t(.*)$/gm)].map(
    ([, address = '', bytes = '', text = '']) => ({
      address: Number.parseInt(address, 16),
      hex: bytes.replaceAll(' ', ''),
      // What follows the operands names symbols, whose words must not be taken for instructions.
      text: text.replace(/\s*[#<].*/, '').trim(),
    }),
  );
}

export function endOf({ address, hex }: Instruction): number {
  return address + hex.length / 2;
}

export function isBranch({ text }: Instruction): boolean {
  return /(?<![%\w])(j[a-z]+|call\w?|loop\w*|xbegin)\b/.test(text);
}

/** Undefined unless the instruction itself says where it goes. */
export function branchTarget(instruction: Instruction): number | undefined {
  const digits = isBranch(instruction) ? /\s(?:0x)?([\da-f]+)$/.exec(instruction.text)?.[1] : undefined;
  return digits === undefined ? undefined : Number.parseInt(digits, 16);
}

function relocateBranch(instruction: Instruction): Piece[] | undefined {
  const to = branchTarget(instruction);
  if (to === undefined) return undefined;
  const condition = /^(?:7|0f8)(.)/.exec(instruction.hex)?.[1];
  if (condition) return [`0f8${condition}`, { to }];
  if (/^e[9b]/.test(instruction.hex)) return ['e9', { to }];
  if (!instruction.hex.startsWith('e8')) return undefined;
  // The callee must return to the function itself, or an exception could not unwind: push, lea, xchg, jmp.
  return ['50', '488d05', { to: endOf(instruction) }, '48870424', 'e9', { to }];
}

/** The same instruction for another address, or undefined when it cannot be moved. */
export function relocate(instruction: Instruction): Piece[] | undefined {
  const { hex, text } = instruction;
  // The kernel restarts a system call by stepping back, which would land inside the patch.
  if (/\b(syscall|sysenter|int\d?|ud\d|hlt|bad|byte)\b|%eip/.test(text)) return undefined;
  if (isBranch(instruction)) return relocateBranch(instruction);
  if (!text.includes('%rip')) return [hex];
  const [, sign, digits] = /(-?)0x([\da-f]+)\(%rip\)/.exec(text) ?? [];
  if (!digits) return undefined;
  const distance = Number.parseInt(sign + digits, 16);
  // Only an immediate can follow the distance.
  const places = [0, 1, 2, 4].filter((after) =>
    hex.slice(0, hex.length - after * 2).endsWith(littleEndian(distance, 4)),
  );
  const [bytesAfter] = places;
  if (bytesAfter === undefined || places.length > 1) return undefined;
  const immediate = hex.length - bytesAfter * 2;
  return [hex.slice(0, immediate - 8), { to: endOf(instruction) + distance, bytesAfter }, hex.slice(immediate)];
}
