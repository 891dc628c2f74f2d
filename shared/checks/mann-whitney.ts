import { errorFunction } from 'simple-statistics';

/** Up to this many pairs, counting every order is quick. */
const MAX_EXACT_PAIRS = 900;

/**
 * The one-sided Mann-Whitney test: `u` counts the pairs in which `high` has the greater value (a tie is half), and
 * `p` is the chance of so great a count if both samples came from one distribution.
 */
export function mannWhitney(high: number[], low: number[]): { u: number; p: number } {
  const [m, n] = [high.length, low.length];
  const groups = new Map<number, { high: number; all: number }>();
  [...high, ...low].forEach((value, index) => {
    const group = groups.get(value) ?? { high: 0, all: 0 };
    groups.set(value, { high: group.high + Number(index < m), all: group.all + 1 });
  });
  let u = 0;
  let lowBelow = 0;
  let ties = 0;
  for (const [, group] of [...groups].sort(([a], [b]) => a - b)) {
    const lowHere = group.all - group.high;
    u += group.high * (lowBelow + lowHere / 2);
    lowBelow += lowHere;
    ties += group.all ** 3 - group.all;
  }
  // Ties between the samples change the distribution of U. Ties within one leave the exact test on the safe side.
  const mixed = [...groups.values()].some((group) => group.high > 0 && group.high < group.all);
  if (!mixed && m * n <= MAX_EXACT_PAIRS) return { u, p: exactTail(m, n, u) };
  const total = m + n;
  const variance = ((m * n) / 12) * (total + 1 - ties / (total * (total - 1)));
  if (variance <= 0) return { u, p: 1 };
  // The library's own normal distribution is a table that stops at 0.999.
  return { u, p: (1 - errorFunction((u - (m * n) / 2 - 0.5) / Math.sqrt(2 * variance))) / 2 };
}

/** The number of orders that give each U is a coefficient of the Gaussian binomial (m + n choose m). */
function exactTail(m: number, n: number, u: number): number {
  const counts = new Array<bigint>(m * n + 1).fill(0n);
  const at = (index: number): bigint => counts[index] ?? 0n;
  counts[0] = 1n;
  const [few, many] = m < n ? [m, n] : [n, m];
  for (let i = 1; i <= few; i++) {
    for (let k = m * n; k >= many + i; k--) counts[k] = at(k) - at(k - many - i);
    for (let k = i; k <= m * n; k++) counts[k] = at(k) + at(k - i);
  }
  const sum = (part: bigint[]): number => Number(part.reduce((a, b) => a + b, 0n));
  return sum(counts.slice(u)) / sum(counts);
}
