import { max, median, min } from 'simple-statistics';
import type { Point } from '../ports/metrics.ts';
import type { Check } from '../template/template.ts';
import { findRecurringBursts } from './bursts.ts';
import {
  burstHeight,
  getExceedanceRate,
  getLaggedStep,
  getUsualStep,
  MIN_REPEATS,
  type Movement,
  movementOf,
  ordinaryReach,
  sustained,
} from './noise.ts';
import { periodsFor, pointsIn, valuesOf } from './periods.ts';
import type { Noise, Span } from './result.ts';
import { selectQuantile } from './select.ts';
import type { Exceedance } from './user-limit.ts';

/** The hours around the run's time of day, on one earlier day. */
export interface Day {
  /** Where the run would have been. */
  run: Span;
  /** Coarser than the metric's own where the source has thinned its data. */
  periodMs: number;
  points: Point[];
}

/** A metric's past, less blackouts and earlier experiments. */
export interface Past {
  periodMs: number;
  /** The minutes before the run. */
  recent: Point[];
  /** The hours before the run, `recent` among them. */
  today: Point[];
  days: Day[];
}

export interface Limits {
  baseline: number;
  lower?: number;
  upper?: number;
  noise: { lower?: Noise; upper?: Noise };
}

type BaselineCheck = Extract<Check, { kind: 'baseline' }>;
type Sign = 1 | -1;

/** What one earlier day shows. */
interface Lesson extends Movement {
  periodMs: number;
  /** How far the metric's median rose at the run's time of day. */
  levelRise: number | undefined;
  /** The same for the highest level that it sustained for `for`. */
  peakRise: number | undefined;
}

/** A few points may all be low by chance, so the level is also taken over this many. */
const STEADY_POINTS = 12;

/** How many usual steps a median must be from the healthy level, before scaling by the sample sizes. */
const LEVEL_MARGIN_IN_STEPS = 3;
const MIN_LEVEL_POINTS = 3;

export function baselineLimits(check: BaselineCheck, past: Past): Limits {
  const baseline = getBaseline(past);
  const limits: Limits = { baseline, noise: {} };
  if (check.direction !== 'below') {
    const { userLimit, noise } = getUpperLimit(check, past, baseline, 1);
    limits.upper = userLimit;
    limits.noise.upper = noise;
  }
  if (check.direction !== 'above') {
    const { userLimit, noise } = getUpperLimit(check, past, baseline, -1);
    // However noisy a count is, its falling to nothing must be a breach.
    const least = min(valuesOf(past.today));
    const floor = least > 0 ? least * Math.min(0.5, 1 - check.deviation) : -Infinity;
    limits.lower = Math.max(0 - userLimit, floor);
    limits.noise.lower = {
      ...noise,
      expected: 0 - noise.expected,
      level: 0 - noise.level,
      limit: Math.max(0 - noise.limit, floor),
    };
  }
  return limits;
}

/** The median of a few noisy points is imprecise, so that of `STEADY_POINTS` replaces it where noise explains the difference. */
function getBaseline({ recent, today }: Past): number {
  const recentLevel = median(valuesOf(recent));
  if (recent.length >= STEADY_POINTS) return recentLevel;
  const steadyLevel = median(valuesOf(today.slice(-STEADY_POINTS)));
  return Math.abs(recentLevel - steadyLevel) <= getUsualStep([movementOf(valuesOf(today), 1)])
    ? steadyLevel
    : recentLevel;
}

/** Whether the median of the exceedance is further from the healthy level than the medians of healthy points are. */
export function isLevelBeyondNoise(noise: Noise | undefined, { side, marks }: Exceedance): boolean {
  if (noise?.step === undefined || marks.length < MIN_LEVEL_POINTS) return false;
  // A usual burst can cover half of so few points, and so move their median.
  if (marks.length <= 2 * noise.burstPeriods) return false;
  const margin = LEVEL_MARGIN_IN_STEPS * noise.step * Math.sqrt(1 / marks.length + 1 / STEADY_POINTS);
  const difference = median(marks.map(({ value }) => value)) - noise.level;
  return (side === 'upper' ? difference : -difference) > margin;
}

function signed(points: Point[], sign: Sign): number[] {
  return points.map((point) => sign * point[1]);
}

/** The upper limit of the metric multiplied by `sign`, so that one rule serves both directions. */
function getUpperLimit(
  { deviation, forMs }: BaselineCheck,
  past: Past,
  baseline: number,
  sign: Sign,
): { userLimit: number; noise: Noise } {
  const today = signed(past.today, sign);
  const steady = median(today.slice(-STEADY_POINTS));
  const level = Math.max(median(signed(past.recent, sign)), steady);
  const addDeviation = (value: number): number => roundLimit(value + Math.abs(value) * deviation);

  const lessons = past.days.map(lessonFor(forMs, sign));
  const needed = periodsFor(forMs, past.periodMs);
  const movements = [movementOf(today, needed), ...lessons.filter(({ periodMs }) => periodMs === past.periodMs)];
  const step = getUsualStep(movements);
  const expected = sign * baseline + getDailyRise(lessons.map(({ levelRise }) => levelRise));
  const userLimit = addDeviation(expected);
  const allowed = Math.max(userLimit, addDeviation(level + getDailyRise(lessons.map(({ peakRise }) => peakRise))));

  const tolerated = Math.abs(level) * deviation;
  const ordinary = ordinaryReach(movements, needed, { level, allowed, tolerated, step });
  const idle = steady === 0 || selectQuantile(new Float64Array(today), 0.5) === 0;
  const pointLimit = Math.max(ordinary, idle ? burstHeight(movements) : level);
  const bursts = findRecurringBursts(today, needed, pointLimit);
  const limit = roundLimit(bursts?.limit ?? pointLimit);
  const levelStep = Math.max(step, getLaggedStep(today, STEADY_POINTS / 2));
  const exceedanceRate = getExceedanceRate(today, tolerated);
  return {
    userLimit,
    noise: {
      expected,
      level: Math.max(expected, level),
      limit,
      exceedanceRate,
      burstPeriods: bursts?.periodCount ?? 0,
      ...(idle ? {} : { step: levelStep }),
    },
  };
}

/** Rounded, so that exactly 20% more than 0.1 is not more than 0.12. */
function roundLimit(limit: number): number {
  return Number(limit.toPrecision(14));
}

function getDailyRise(risesByDay: (number | undefined)[]): number {
  const rises = risesByDay.filter((rise) => rise !== undefined);
  return rises.length >= MIN_REPEATS ? Math.max(0, median(rises)) : 0;
}

/** In a backtest, each day is in the past of 28 windows. */
const learnt = new WeakMap<Day, Map<string, Lesson>>();

function lessonFor(forMs: number, sign: Sign): (day: Day) => Lesson {
  const question = `${sign} ${forMs}`;
  return (day) => {
    const known = learnt.get(day)?.get(question);
    if (known) return known;
    const lesson = lessonOf(day, forMs, sign);
    learnt.set(day, new Map(learnt.get(day)).set(question, lesson));
    return lesson;
  };
}

function lessonOf({ run, periodMs, points }: Day, forMs: number, sign: Sign): Lesson {
  const needed = periodsFor(forMs, periodMs);
  const before = signed(pointsIn(points, { from: -Infinity, to: run.from - periodMs }).slice(-STEADY_POINTS), sign);
  const during = signed(pointsIn(points, { from: run.from - periodMs + 1, to: run.to }), sign);
  const getRise = (values: number[], statistic: (values: number[]) => number): number | undefined =>
    before.length > 0 && values.length > 0 ? statistic(values) - median(before) : undefined;
  const rises = { levelRise: getRise(during, median), peakRise: getRise(sustained(during, needed), max) };
  return { ...movementOf(signed(points, sign), needed), periodMs, ...rises };
}
