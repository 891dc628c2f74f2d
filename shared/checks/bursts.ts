import { max } from 'simple-statistics';
import { MIN_REPEATS, sustained } from './noise.ts';

/** A new burst may be higher than the earlier ones. */
const BURST_MARGIN = 0.25;

/**
 * The height and length in periods of the bursts in which `values` stayed above `limit` for `forPeriods`. Undefined
 * when they are too few to be normal for the metric, such as one past incident.
 */
export function findRecurringBursts(
  values: number[],
  forPeriods: number,
  limit: number,
): { limit: number; periodCount: number } | undefined {
  const bursts: number[][] = [];
  let current: number[] = [];
  for (const level of sustained(values, forPeriods)) {
    if (level <= limit) current = [];
    else if (current.push(level) === 1) bursts.push(current);
  }
  if (bursts.length < MIN_REPEATS) return undefined;
  // The greatest is excluded, because it may have been an incident.
  const getSecondGreatest = (numbers: number[]): number => numbers.toSorted((a, b) => b - a)[1] as number;
  const height = getSecondGreatest(bursts.map((levels) => max(levels)));
  return {
    limit: height + BURST_MARGIN * (height - limit),
    periodCount: getSecondGreatest(bursts.map((levels) => levels.length + forPeriods - 1)),
  };
}
