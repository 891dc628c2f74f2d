import { createHash } from 'node:crypto';
import type { Amount, Selector } from '../template/template.ts';
import type { Target } from './target.ts';

/** Rounds down, so that a share is never exceeded, but never to nothing. */
export function shareOf(size: number, percent: number): number {
  return Math.max(1, Math.floor((size * percent) / 100 + 1e-9));
}

/** How many targets each step of the ramp takes. */
export function countsOf(amount: Amount, size: number): number[] {
  if ('instances' in amount) return [amount.instances];
  return ('ramp' in amount ? amount.ramp : [amount.percent]).map((percent) => shareOf(size, percent));
}

function shuffled<T>(items: T[], name: (item: T) => string, seed: string): T[] {
  return items
    .map((item) => ({
      item,
      rank: createHash('sha256')
        .update(`${seed}/${name(item)}`)
        .digest('hex'),
    }))
    .sort((a, b) => (a.rank < b.rank ? -1 : 1))
    .map(({ item }) => item);
}

/**
 * The pool that amounts are shares of, in the order of sampling: each step takes a longer prefix of it.
 * The order depends on the seed and the ids alone, so hosts that come and go do not reshuffle the others.
 */
export function samplingOrder(matches: Target[], { spread, amount }: Selector, seed: string): Target[] {
  const order = shuffled(matches, ({ id }) => id, seed);
  if (spread === 'any') return order;
  const zones = shuffled([...new Set(order.map(({ zone }) => zone))], String, seed).map((zone) =>
    order.filter((target) => target.zone === zone),
  );
  if (spread === 'one-zone') {
    const needed = 'instances' in amount ? amount.instances : 1;
    return zones.find((zone) => zone.length >= needed) ?? zones[0] ?? [];
  }
  return zones
    .flatMap((zone) => zone.map((target, turn) => ({ target, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ target }) => target);
}
