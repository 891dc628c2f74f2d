import { Refusal } from '../../fault.ts';
import { branchTarget, endOf, type Instruction, isBranch, type Piece, relocate } from './x86.ts';

export const JUMP_BYTES = 5;

/** The first instructions of a function, which a jump will replace. */
export interface Site {
  address: number;
  displaced: Instruction[];
  /** Does what they did, and goes on with the function. */
  resume: Piece[];
}

const growsStack = ({ text }: Instruction): boolean => /^push|^sub\w?\s+\$\w+,%rsp$/.test(text);

/** `body` is the function, and `cold` the parts of it that the compiler put elsewhere. */
export function chooseSite(name: string, body: Instruction[], cold: Instruction[]): Site {
  const refusal = (why: string): Refusal =>
    new Refusal(
      'unsupported',
      `${name} cannot be patched safely: ${why}. Name a function that calls it, or that it calls.`,
    );
  // The processor may insist on this mark where an indirect call lands.
  const code = body[0]?.text === 'endbr64' ? body.slice(1) : body;
  const address = code[0]?.address ?? 0;
  const displaced = code.filter((one) => one.address < address + JUMP_BYTES);
  const end = Math.max(0, ...displaced.map(endOf));
  if (end < address + JUMP_BYTES) throw refusal(`it is shorter than ${JUMP_BYTES} bytes`);

  const all = [...code, ...cold];
  const jumps = all.filter((one) => isBranch(one) && !/\bcall/.test(one.text));
  // A loop back to the very first byte would not crash, but would count and delay every turn as a call.
  if (jumps.some((one) => (branchTarget(one) ?? end) >= address && (branchTarget(one) ?? end) < end)) {
    throw refusal('it jumps back into its own first bytes');
  }
  // A jump table can lead anywhere, except to code that is still building the stack frame.
  const firstBlock = code.slice(0, code.findIndex(isBranch) + 1);
  const isPrologue = displaced.length === 1 || firstBlock.slice(displaced.length - 1).some(growsStack);
  if (!isPrologue && jumps.some((one) => branchTarget(one) === undefined)) {
    throw refusal('a computed jump may lead into its first bytes');
  }
  const moved = displaced.flatMap((one) => {
    const pieces = relocate(one);
    if (!pieces) throw refusal(`it starts with "${one.text}", which cannot be moved`);
    return pieces;
  });
  return { address, displaced, resume: [...moved, 'e9', { to: end }] };
}
