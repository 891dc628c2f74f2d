import { median } from 'simple-statistics';
import { formatDuration } from '../units/duration.ts';
import { type Mark, type Stretch, unhealthyStretches } from './stretches.ts';
import type { Track } from './tracks.ts';
import { formatValue } from './words.ts';

export type Side = 'upper' | 'lower';

const SIDES: Side[] = ['upper', 'lower'];
/** The probability that noise alone makes a violation as long as `getMinViolationPeriods` in one fault. */
const NOISE_VIOLATION_PROBABILITY = 0.02;

/** A relative check's metric beyond the limit that the user wrote. */
export interface Exceedance {
  side: Side;
  marks: Mark[];
}

/** Positive when `mark` is beyond the user's limit on `side`. */
export function getExcess({ value, userLimits }: Mark, side: Side): number {
  const limit = userLimits?.[side];
  if (limit === undefined) return -Infinity;
  return side === 'upper' ? value - limit : limit - value;
}

export function findExceededSide(mark: Mark): Side | undefined {
  return SIDES.find((side) => getExcess(mark, side) > 0);
}

/** The median of `marks` is beyond the user's limit, and the points beyond it extend over at least `forPeriods`. */
export function findLevelExceedance(marks: Mark[], forPeriods: number): Exceedance | undefined {
  const side = SIDES.find((candidate) => {
    const excesses = marks.map((mark) => getExcess(mark, candidate));
    const firstIndex = excesses.findIndex((excess) => excess > 0);
    if (firstIndex < 0) return false;
    const extent = excesses.findLastIndex((excess) => excess > 0) - firstIndex + 1;
    return extent >= Math.min(forPeriods, marks.length) && median(excesses) > 0;
  });
  return side && { side, marks };
}

/** Consecutive points are beyond the user's limit for `forPeriods`, and for longer than noise explains. */
export function findSustainedExceedance(track: Track, forPeriods: number, periodMs: number): Exceedance | undefined {
  for (const side of SIDES) {
    const minPeriods = Math.max(forPeriods, getMinViolationPeriods(track, side));
    const marks = track.marks.map((mark) => ({ ...mark, broke: getExcess(mark, side) > 0 ? side : undefined }));
    const violation = unhealthyStretches(marks, periodMs).find((stretch) => stretch.marks.length >= minPeriods);
    if (violation) return { side, marks: violation.marks };
  }
  return undefined;
}

function getMinViolationPeriods({ marks, getExceedanceRate }: Track, side: Side): number {
  const rate = Math.min(0.5, getExceedanceRate?.(side) ?? 0);
  return rate === 0 ? 1 : Math.ceil(Math.log(NOISE_VIOLATION_PROBABILITY / marks.length) / Math.log(rate));
}

export function toStretch(marks: Mark[], periodMs: number): Stretch {
  return { from: marks[0]?.at ?? 0, to: (marks.at(-1)?.at ?? 0) + periodMs, marks };
}

export function formatExceedance(track: Track, { side, marks }: Exceedance, periodMs: number): string {
  const level = formatValue(median(marks.map((mark) => mark.value)));
  const limit = formatValue(median(marks.map((mark) => mark.userLimits?.[side] ?? 0)));
  const duration = formatDuration(marks.length * periodMs);
  return `${track.label} had a median of ${level} for ${duration}; healthy is ${side === 'upper' ? 'at most' : 'at least'} ${limit}`;
}

/** The reason of a `too-noisy` result: both limits and the remedy. */
export function formatTooNoisy(track: Track, exceedance: Exceedance, periodMs: number): string {
  const noiseLimit = track.noiseLimits?.[exceedance.side];
  const cause =
    noiseLimit === undefined
      ? 'the difference from the untouched hosts is not significant. Lengthen the fault, add hosts,'
      : `its noise alone reaches ${formatValue(noiseLimit)}. Lengthen the fault, use a longer period or a steadier statistic,`;
  return `${formatExceedance(track, exceedance, periodMs)}, but ${cause} or allow a larger percentage`;
}
