import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { getLoadBias } from '../../../shared/faults/files/native/image.ts';
import { chooseSite } from '../../../shared/faults/files/native/site.ts';
import { namesFunction } from '../../../shared/faults/files/native/symbols.ts';
import { assemble, littleEndian, relocate } from '../../../shared/faults/files/native/x86.ts';

/** Each line is an instruction's bytes and its text. */
function listing(address: number, ...lines: string[]) {
  let next = address;
  return lines.map((line) => {
    const [, hex, text] = /^(\w+) (.*)$/.exec(line);
    next += hex.length / 2;
    return { address: next - hex.length / 2, hex, text };
  });
}

describe('moving an instruction', () => {
  const place = fc.integer({ min: 0, max: 2 ** 28 });

  it('keeps the address that it reads, with or without an immediate', async () => {
    const holds = fc.property(
      place,
      place,
      place,
      fc.constantFrom('', '7f', '78563412'),
      (from, to, variable, immediate) => {
        const length = 6 + immediate.length / 2;
        const distance = variable - from - length;
        const text = `cmp ${distance < 0 ? '-' : ''}0x${Math.abs(distance).toString(16)}(%rip)`;
        const moved = assemble(
          to,
          relocate({ address: from, hex: `803d${littleEndian(distance, 4)}${immediate}`, text }),
        );
        expect(to + length + moved.readInt32LE(2)).toBe(variable);
        expect(moved.toString('hex', 6)).toBe(immediate);
      },
    );
    await fc.assert(holds, { seed: 4 });
  });

  it('widens a short jump and keeps its condition', () => {
    expect(assemble(0x2000, relocate({ address: 0x1000, hex: '7e10', text: 'jle 1012' })).toString('hex')).toBe(
      '0f8e0cf0ffff',
    );
  });
});

describe('the place for the patch', () => {
  const table = 'ffe0 jmp *%rax';

  it.each([
    [/"syscall", which cannot be moved/, ['31c0 xor %eax,%eax', '0f05 syscall', 'c3 ret']],
    [/cannot be moved/, ['50 push %rax', 'ffd7 call *%rdi', '59 pop %rcx', 'c3 ret']],
    [/computed jump/, ['31c0 xor %eax,%eax', '488b07 mov (%rdi),%rax', table]],
    [/shorter than 5 bytes/, []],
  ])('is refused: %s', (reason, lines) => {
    expect(() => chooseSite('f', listing(0x1000, ...lines), [])).toThrow(reason);
  });

  it('is refused when a part that lies elsewhere jumps into it', () => {
    const body = listing(0x1000, '31c0 xor %eax,%eax', '48ffc0 inc %rax', 'c3 ret');
    expect(chooseSite('f', body, []).displaced).toHaveLength(2);
    expect(() => chooseSite('f', body, listing(0x800, 'e9fd070000 jmp 1002'))).toThrow(/jumps back/);
  });

  it('follows the landing mark, and may be a prologue although there is a jump table', () => {
    const body = listing(0x1000, 'f30f1efa endbr64', '55 push %rbp', '4889e5 mov %rsp,%rbp', '53 push %rbx', table);
    expect(chooseSite('f', body, []).address).toBe(0x1004);
  });
});

it('refuses a program for another processor', () => {
  const header = Buffer.alloc(64);
  header.write('\x7fELF\x02\x01');
  header.writeUInt16LE(183, 18);
  expect(() => getLoadBias({ readBytes: () => header }, { path: '/opt/arm64' })).toThrow(
    '/opt/arm64 is not built for x86-64',
  );
});

it.each([
  ['shop::price', 'shop::price(long, int) const', true],
  ['shop::price(long,int)', 'shop::price(long, int)', true],
  ['shop::name', 'shop::name[abi:cxx11](int)', true],
  ['price', 'shop::price(long)', false],
  ['shop::price', 'shop::prices(long)', false],
  ['shop::price', 'shop::price(long)::{lambda()#1}::operator()() const', false],
  ['shop::price', 'shop::price(long) [clone .constprop.0]', false],
])('%s names %s: %s', (typed, symbol, expected) => {
  expect(namesFunction(typed, symbol)).toBe(expected);
});
