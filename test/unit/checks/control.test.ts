import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mannWhitney } from '../../../shared/checks/mann-whitney.ts';
import { hosts, MIN, perHost, relative, wobble, world } from './world.ts';

describe('Mann-Whitney', () => {
  test("Hollander and Wolfe's permeability data, as in R's wilcox.test", () => {
    const { u, p } = mannWhitney(
      [0.8, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46],
      [1.15, 0.88, 0.9, 0.74, 1.21],
    );
    expect([u, p.toFixed(4)]).toEqual([35, '0.1272']);
  });

  test("the example of SciPy's mannwhitneyu", () => {
    const { u, p } = mannWhitney([19, 22, 16, 29, 24], [20, 11, 17, 12]);
    expect([u, (2 * p).toFixed(4)]).toEqual([17, '0.1111']);
  });

  test("ties: mpg by transmission in R's mtcars, W = 42 and p = 0.001871", () => {
    const automatic = '21.4 18.7 18.1 14.3 24.4 22.8 19.2 17.8 16.4 17.3 15.2 10.4 10.4 14.7 21.5 15.5 15.2 13.3 19.2';
    const manual = '21 21 22.8 32.4 30.4 33.9 27.3 26 30.4 15.8 19.7 15 21.4';
    const { u, p } = mannWhitney(manual.split(' ').map(Number), automatic.split(' ').map(Number));
    expect([19 * 13 - u, (2 * p).toFixed(6)]).toEqual([42, '0.001871']);
  });

  test('agrees with counting every split of the values', async () => {
    const distinct = fc.uniqueArray(fc.integer({ min: 0, max: 99 }), { minLength: 4, maxLength: 9 });
    const property = fc.property(distinct, fc.integer({ min: 1, max: 3 }), (values, m) => {
      const wins = (mask) => {
        const side = (bit) => values.filter((_, index) => ((mask >> index) & 1) === bit);
        return side(1).length === m ? [side(1).flatMap((a) => side(0).filter((b) => a > b)).length] : [];
      };
      const all = Array.from({ length: 2 ** values.length }, (_, mask) => wins(mask)).flat();
      const { u, p } = mannWhitney(values.slice(0, m), values.slice(m));
      expect(p).toBeCloseTo(all.filter((count) => count >= u).length / all.length, 12);
    });
    await fc.assert(property, { seed: 1947, numRuns: 40 });
  });
});

describe('faulted hosts against untouched ones', () => {
  const compared = (value, { controls = hosts('b', 'c', 'd'), ...options } = {}) => {
    const scope = { targets: hosts('a'), controls };
    return world({ assertions: [relative('control')], metrics: [perHost('m')], scope, value, ...options });
  };
  const usual = (minute, host, noise = 5) => 100 + noise * wobble(minute, host.charCodeAt(0));

  test('a faulted host that slows down is a breach', async () => {
    const stop = await compared((m, { host }) => usual(m, host) * (host === 'a' && m >= 0 ? 2 : 1)).hold();
    expect(stop.reason).toMatch(/^m on the faulted hosts was \d.* with the untouched hosts at \d/);
  });

  test('a swing of the whole fleet is not', async () => {
    const w = compared((minute, { host }) => usual(minute, host) * (minute >= 3 ? 5 : 1));
    expect(await w.hold()).toBeUndefined();
    expect((await w.judge()).state).toBe('held');
  });

  test('noise larger than the allowed difference seldom is', async () => {
    const codes = [];
    for (let seed = 0; seed < 60; seed++) {
      const w = compared((minute, { host }) => (minute < 0 ? 100 : usual(minute + 100 * seed, host, 50)));
      codes.push((await w.hold())?.code ?? (await w.judge()).code);
    }
    expect(codes.filter((code) => code === 'breach').length).toBeLessThanOrEqual(3);
  });

  test('is inconclusive with no untouched host, too few points, or a silent faulted host', async () => {
    const steady = (minute, { host }) => usual(minute, host);
    expect((await compared(steady, { controls: [] }).arm()).outcome.reason).toContain('no untouched host');
    const brief = await compared(steady, { controls: hosts('b'), faultMs: 2 * MIN }).judge();
    expect([brief.code, brief.reason]).toEqual(['checks-blind', expect.stringContaining('too few to compare')]);
    const silent = compared((minute, { host }) => (host === 'a' && minute >= 0 ? undefined : 100));
    expect((await silent.hold()).code).toBe('lost-sight');
  });
});
