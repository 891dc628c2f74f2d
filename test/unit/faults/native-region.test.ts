import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { REGION_BYTES } from '../../../shared/faults/files/native/allocator.ts';
import { PAGE_BYTES, type Span } from '../../../shared/faults/files/native/image.ts';
import { chooseRegionAddress } from '../../../shared/faults/files/native/region.ts';
import { allowsSyscall } from '../../../shared/faults/files/native/seccomp.ts';

const GIB = 2 ** 30;

describe('chooseRegionAddress', () => {
  it('returns free, aligned pages within reach, unless there are none', async () => {
    const pageCount = fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 2 ** 19 }));
    const layout = fc.array(fc.tuple(fc.oneof(fc.constant(0), pageCount), pageCount), { minLength: 1 });
    const property = fc.property(layout, fc.nat(), (pageCounts, imageIndex) => {
      const mappings: Span[] = [];
      for (const [gapPages, mappedPages] of pageCounts) {
        const start = (mappings.at(-1)?.end ?? 0x10000) + gapPages * PAGE_BYTES;
        mappings.push({ start, end: start + mappedPages * PAGE_BYTES });
      }
      const imageStart = mappings[imageIndex % mappings.length].start;
      const isUsable = (address: number): boolean =>
        address >= 0x10000 &&
        address < mappings.at(-1).start &&
        address % PAGE_BYTES === 0 &&
        Math.abs(address - imageStart) <= GIB &&
        mappings.every(({ start, end }) => address + REGION_BYTES <= start || address >= end);
      const address = chooseRegionAddress(mappings, imageStart);
      if (address !== undefined) expect(isUsable(address)).toBe(true);
      else expect(mappings.flatMap(({ start, end }) => [start - REGION_BYTES, end]).filter(isUsable)).toEqual([]);
    });
    await fc.assert(property, { seed: 14 });
  });

  it.each([0x401000, 0x55dc17530000])('leaves room for the heap of a program at %d', (start) => {
    const stack = { start: 0x7ffc00000000, end: 0x7ffc00021000 };
    expect(chooseRegionAddress([{ start, end: start + PAGE_BYTES }, stack], start)).toBeLessThan(start);
  });
});

describe('allowsSyscall', () => {
  const [ALLOW, LOG, ERRNO, KILL] = [0x7fff0000, 0x7ffc0000, 0x50001, 0x80000000];
  const [LOAD, RETURN, JUMP_IF_EQUAL] = [0x20, 0x06, 0x15];
  const uint32 = fc.oneof(fc.integer({ min: 0, max: 2 ** 32 - 1 }), fc.integer({ min: 0, max: 3 }));

  /** Each instruction is an opcode, a constant, and the jump offsets for true and false. */
  function encodeFilter(...instructions: number[][]): Buffer {
    const words = instructions.flatMap(([opcode, constant = 0, ifTrue = 0, ifFalse = 0]) => [
      opcode | (ifTrue << 16) | (ifFalse << 24),
      constant,
    ]);
    return Buffer.from(Uint32Array.from(words).buffer);
  }
  const allowIf = (opcode: number, constant: number): number[][] => [
    [opcode, constant, 0, 1],
    [RETURN, ALLOW],
    [RETURN, KILL],
  ];
  const allows = (filters: Buffer[], firstArgument = 0): boolean =>
    allowsSyscall(filters, { number: 9, args: [firstArgument, 0, 0, 0, -1, 0] }, 0x7000);

  it.each([
    [[], true],
    [[ALLOW, LOG], true],
    [[ALLOW, ERRNO], false],
    [[KILL, ALLOW], false],
  ])('combines the actions %j into %s', (actions, expected) => {
    expect(allows(actions.map((action) => encodeFilter([RETURN, action])))).toBe(expected);
  });

  it.each([
    [0, 9],
    [4, 0xc000003e],
    [8, 0x7000],
    [20, 5],
    [52, 0xffffffff],
  ])('has at offset %d of seccomp_data the value %d', (offset, expected) => {
    expect(allows([encodeFilter([LOAD, offset], ...allowIf(JUMP_IF_EQUAL, expected))], 5 * 2 ** 32)).toBe(true);
  });

  it('compares unsigned values', async () => {
    const property = fc.property(uint32, uint32, (left, right) => {
      const results = [0x15, 0x25, 0x35, 0x45].map((opcode) =>
        allows([encodeFilter([LOAD, 16], ...allowIf(opcode, right))], left),
      );
      expect(results).toEqual([left === right, left > right, left >= right, (BigInt(left) & BigInt(right)) > 0n]);
    });
    await fc.assert(property, { seed: 14 });
  });

  it('computes modulo 2^32, with an operand that passes through scratch memory and the index register', async () => {
    const property = fc.property(uint32, uint32, (left, right) => {
      const [x, y] = [BigInt(left), BigInt(right)];
      const shift = y % 32n;
      const expected = [x + y, x - y, x * y, y && x / y, x | y, x & y, x << shift, x >> shift, -x, undefined, x ^ y];
      for (const [operation, result] of expected.entries()) {
        if (result === undefined) continue;
        const loadIndex = [[0x00, right], [0x02, 7], [0x00, 0], [0x05, 1], [RETURN, KILL], [0x60, 7], [0x07]];
        const check = allowIf(JUMP_IF_EQUAL, Number(BigInt.asUintN(32, result)));
        const filter = encodeFilter(...loadIndex, [LOAD, 16], [(operation << 4) | 0x0c], ...check);
        expect(allows([filter], left)).toBe(operation !== 3 || right !== 0);
      }
    });
    await fc.assert(property, { seed: 14 });
  });
});
