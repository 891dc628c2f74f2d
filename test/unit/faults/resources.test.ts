import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { findFault } from '../../../shared/faults/catalogue.ts';
import { Refusal } from '../../../shared/faults/fault.ts';
import { isInUnit } from '../../../shared/faults/process/unit.ts';
import { MIB, shareOf } from '../../../shared/faults/resources/amount.ts';
import { read, refusal } from '../template/support.ts';

const withFault = (type: string, args: string) => `faults: [{ type: ${type}, args: { duration: 1m, ${args} } }]`;

describe('the share of a disk or of memory', () => {
  it('never eats into the headroom, and says so whenever it falls short', async () => {
    const bytes = fc.integer({ min: 1, max: 2 ** 20 }).map((mib) => mib * MIB);
    const amount = fc.oneof(fc.record({ size: bytes }), fc.record({ percent: fc.integer({ min: 1, max: 100 }) }));
    const holds = fc.property(bytes, bytes, bytes, amount, (used, availableBytes, headroom, asked) => {
      const totalBytes = used + availableBytes;
      const wanted = asked.size ?? (totalBytes * asked.percent) / 100 - used;
      const take = () => shareOf('It', { totalBytes, availableBytes }, asked, headroom);
      fc.pre(Math.abs(wanted - MIB) > 1 && Math.abs(wanted - availableBytes + headroom) > 1);
      if (wanted < MIB || availableBytes <= headroom) return void expect(take).toThrow(Refusal);
      const share = take();
      expect(availableBytes - share.bytes).toBeGreaterThanOrEqual(headroom);
      if (share.shortfall) expect(availableBytes - share.bytes).toBe(headroom);
      else expect(Math.abs(wanted - share.bytes)).toBeLessThan(4097);
    });
    await fc.assert(holds, { seed: 4, numRuns: 300 });
  });
});

describe('a unit', () => {
  it.each([
    ['0::/system.slice/orders.service', true],
    ['0::/system.slice/orders.service/workers', true],
    ['3:cpu:/\n1:name=systemd:/system.slice/orders.service\n0::/', true],
    ['0::/system.slice/old-orders.service', false],
    ['3:cpu:/orders.service\n0::/user.slice', false],
  ])('in %j is %s', (cgroups, expected) => {
    expect(isInUnit(cgroups, 'orders.service')).toBe(expected);
  });
});

describe('arguments', () => {
  it.each([
    ['memory-stress', 'headroom: 1GiB', /no amount/],
    ['memory-stress', 'size: 1GiB, percent: 50%', /conflict/],
    ['memory-stress', 'size: 1GiB, headroom: 0B', /least allowed is 32MiB/],
    ['disk-fill', 'path: var/log, size: 1GiB', /absolute path/],
    ['disk-io-stress', 'path: /data, block-size: 5KiB', /multiple of 4KiB/],
    ['disk-throttle', 'path: /data, unit: orders', /no limit/],
    ['disk-throttle', 'path: /data, read: 1MiB/s', /no process is named/],
    ['disk-throttle', 'path: /data, unit: orders, read: 1KiB/s', /least allowed is 64KiB\/s/],
    ['service-stop', 'unit: "orders*"', /unit name/],
    ['service-stop', 'unit: "--all"', /unit name/],
    ['service-stop', 'unit: multi-user.target', /not a service/],
    ['io-error', 'path: /data, unit: orders, percent: 30%', /Use 25% or 33%/],
    ['io-error', 'path: /data, unit: orders, errno: ENOSPACE', /ENOSPC/],
    ['io-delay', 'path: /data, unit: orders, delay: 1s, operations: []', /list is empty/],
    ['native-return', 'unit: orders, function: f, value: 1.5', /fits a register/],
    ['native-return', 'unit: orders, function: f, value: "0x10000000000000000"', /64 bits/],
  ])('of %s refuse { %s }', (type, args, message) => {
    expect(refusal(withFault(type, args))).toMatch(message);
  });

  it.each([
    ['disk-throttle', 'path: /data, unit: orders, write: 2 MB / s', { write: 2_000_000, unit: 'orders.service' }],
    ['io-error', 'path: /data, port: 80, errno: 28, operations: fsync', { errno: 'ENOSPC', operations: ['sync'] }],
    ['native-return', 'port: 80, function: f, value: 18446744073709551615', { value: '18446744073709551615' }],
    ['native-return', 'port: 80, function: f, value: -0x10', { value: '-16' }],
    ['native-return', 'port: 80, function: f, value: false', { value: '0' }],
    ['native-return', 'port: 80, function: f, value: nullptr', { value: '0' }],
  ])('of %s read { %s }', (type, args, expected) => {
    const [[use]] = read(withFault(type, args)).steps;
    expect(findFault(type).args.parse(use.args)).toMatchObject(expected);
  });
});
