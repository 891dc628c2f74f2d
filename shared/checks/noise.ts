import { quantile } from 'simple-statistics';
import { selectQuantile } from './select.ts';

/** How a metric moved in one stretch of its past. */
export interface Movement {
  values: number[];
  /** How far above its row's median it stayed, for each run of periods on end. */
  excesses: Float64Array;
  /** From each point to the next. */
  steps: Float64Array;
}

/** Noise is measured from the median of a row this long, so that slow drift is not taken for it. */
const ROW_POINTS = 30;
const NOISE_MARGIN = 1.75;
/** The level is itself a median of a few noisy points. */
const LEVEL_ERROR_IN_STEPS = 0.35;
/** A past incident must not blind later runs. It shows as a plateau: points on end that are this far above the rest. */
const FAR_IN_SPREADS = 8;
/** One that is too long to stand out in its row is still only a few steps, so noise is bounded by the usual step. */
const MAX_NOISE_IN_STEPS = 4;
/** Fewer days, or bursts, show no habit. */
export const MIN_REPEATS = 3;

/** For each run of `needed` values on end, the level that all of them reach. */
export function sustained(values: number[], needed: number): number[] {
  if (needed === 1) return values;
  const levels: number[] = [];
  for (let first = 0; first + needed <= values.length; first++) {
    let level = Infinity;
    for (let index = first; index < first + needed; index++) level = Math.min(level, values[index] as number);
    levels.push(level);
  }
  return levels;
}

/** Cuts the values into rows of equal length, none too short unless there is only one. */
export function movementOf(values: number[], needed: number): Movement {
  const rows = Math.max(1, Math.floor(values.length / Math.max(ROW_POINTS, 3 * needed)));
  const edge = (row: number): number => Math.round((row * values.length) / rows);
  const [levels, shuffled] = [sustained(values, needed), new Float64Array(values)];
  const [excesses, steps] = [new Float64Array(values.length), new Float64Array(values.length - rows)];
  let count = 0;
  for (let row = 0; row < rows; row++) {
    const [from, to] = [edge(row), edge(row + 1)];
    const middle = selectQuantile(shuffled.subarray(from, to), 0.5);
    for (let at = from; at + needed <= to; at++) excesses[count++] = (levels[at] as number) - middle;
    for (let at = from + 1; at < to; at++) {
      steps[at - row - 1] = Math.abs((values[at] as number) - (values[at - 1] as number));
    }
  }
  return { values, excesses: excesses.subarray(0, count), steps };
}

/** Kept between calls, or a backtest would allocate gigabytes. */
let room = new Float64Array();

/** Overwrites what the call before gave. */
function pooled(movements: Movement[], kind: 'excesses' | 'steps'): Float64Array {
  const length = movements.reduce((sum, movement) => sum + movement[kind].length, 0);
  if (room.length < length) room = new Float64Array(2 * length);
  let filled = 0;
  for (const { [kind]: values } of movements) {
    room.set(values, filled);
    filled += values.length;
  }
  return room.subarray(0, length);
}

/** The 80th percentile of the difference between consecutive points. */
export function getUsualStep(movements: Movement[]): number {
  const steps = pooled(movements, 'steps');
  return steps.length > 0 ? selectQuantile(steps, 0.8) : 0;
}

/** Like `getUsualStep`, between points `lag` apart. It is larger when the noise is autocorrelated. */
export function getLaggedStep(values: number[], lag: number): number {
  const steps = Float64Array.from(values.slice(lag), (value, index) => Math.abs(value - (values[index] as number)));
  return steps.length > 0 ? selectQuantile(steps, 0.8) : 0;
}

/** The share of `values` that are more than `tolerance` above the median of their row. */
export function getExceedanceRate(values: number[], tolerance: number): number {
  const { excesses } = movementOf(values, 1);
  return excesses.filter((excess) => excess > tolerance).length / Math.max(1, excesses.length);
}

/** The higher of `allowed` and where the metric ordinarily stays for `needed` periods on end, when it is at `level`. */
export function ordinaryReach(
  movements: Movement[],
  needed: number,
  { level, allowed, tolerated, step }: Record<'level' | 'allowed' | 'tolerated' | 'step', number>,
): number {
  if (level + MAX_NOISE_IN_STEPS * step <= allowed) return allowed;
  const excesses = pooled(movements, 'excesses');
  // Too short a past has not shown its extremes yet.
  if (excesses.length < ROW_POINTS) return Math.max(allowed, level + (2 * step) / Math.sqrt(needed));
  const [high, middle] = [selectQuantile(excesses, 0.75), selectQuantile(excesses, 0.5)];
  const fence = middle + Math.max(tolerated, FAR_IN_SPREADS * (high - middle));
  const extreme = selectQuantile(withoutPlateaus(pooled(movements, 'excesses'), needed, fence), 0.99);
  return Math.max(
    allowed,
    level + Math.min(NOISE_MARGIN * extreme + LEVEL_ERROR_IN_STEPS * step, MAX_NOISE_IN_STEPS * step),
  );
}

/** Works in place. */
function withoutPlateaus(excesses: Float64Array, needed: number, fence: number): Float64Array {
  let count = 0;
  let before = 0;
  for (let index = 0; index < excesses.length; index++) {
    const excess = excesses[index] as number;
    // A lone spike is noise. With a `for` of several periods, every excess already stands for points on end.
    const plateau = excess > fence && (needed > 1 || before > fence || (excesses[index + 1] ?? 0) > fence);
    if (!plateau) excesses[count++] = excess;
    before = excess;
  }
  return excesses.subarray(0, count);
}

/** A metric that rests at zero has no level to take a percentage of. Its noise is its bursts, each counted once. */
export function burstHeight(movements: Movement[]): number {
  const peaks: number[] = [];
  for (const { values } of movements) {
    let peak = 0;
    for (const value of [...values, 0]) {
      if (value <= 0 && peak > 0) peaks.push(peak);
      peak = value > 0 ? Math.max(peak, value) : 0;
    }
  }
  if (peaks.length < MIN_REPEATS) return 0;
  // The highest is left out: it may have been an incident.
  return NOISE_MARGIN * quantile(peaks.sort((a, b) => a - b).slice(0, -1), 0.9);
}
