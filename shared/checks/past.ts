import type { Calendars } from '../ports/governance.ts';
import type { Metrics, Point } from '../ports/metrics.ts';
import { errorText } from '../run/attempt.ts';
import { blackoutDuring } from '../schedule/blackout.ts';
import type { Blackout, Metric, Template } from '../template/template.ts';
import { DAY, HOUR, MINUTE } from '../units/duration.ts';
import type { Day } from './baseline.ts';
import { readOrUnknown } from './observe.ts';
import { covering, periodsFor, pointsIn, withMissing } from './periods.ts';
import type { Span } from './result.ts';
import { addsUp, statOf, stepDurations } from './sources.ts';

export const HISTORY_DAYS = 28;
/** On each side of the same time of day. */
const DAY_MARGIN_MS = HOUR;
const TODAY_PERIODS = 288;
const MIN_RECENT_POINTS = 3;

/** How many points make up "the minutes before the run". */
export function recentCount(spec: Template, periodMs: number): number {
  return Math.max(MIN_RECENT_POINTS, periodsFor(spec.baselineMs, periodMs));
}

/** The stretch before `end` that shows a metric's noise. */
export function todaySpan(spec: Template, periodMs: number, end: number): Span {
  const periods = Math.max(TODAY_PERIODS, 2 * recentCount(spec, periodMs));
  // CloudWatch keeps periods of under a minute for 3 hours.
  const kept = periodMs < MINUTE ? Math.floor((2.5 * HOUR) / periodMs) : periods;
  return { from: end - Math.min(periods, kept) * periodMs, to: end };
}

/** The newest usable points, reaching back past an earlier experiment but not so far that they are stale. */
export function recentPoints(spec: Template, periodMs: number, today: Point[], end: number): Point[] {
  const count = recentCount(spec, periodMs);
  return pointsIn(today, { from: end - Math.max(4 * count, 60) * periodMs, to: end }).slice(-count);
}

export function enoughRecent(recent: Point[]): boolean {
  return recent.length >= MIN_RECENT_POINTS;
}

/** From the first fault to the end of the last, were every step of a ramp to run. */
export function plannedSpan(spec: Template, start: number): Span {
  const rounds = Math.max(1, ...spec.targets.map(({ amount }) => ('ramp' in amount ? amount.ramp.length : 1)));
  const roundMs = stepDurations(spec).reduce((sum, ms) => sum + ms + spec.restMs, 0);
  return { from: start, to: start + Math.min(rounds * roundMs - spec.restMs, 6 * HOUR) };
}

/** The run's time of day on each earlier day, newest first, and the hours around it. */
export function earlierDays({ from, to }: Span): { run: Span; around: Span }[] {
  return Array.from({ length: HISTORY_DAYS }, (_, index) => {
    const run = { from: from - (index + 1) * DAY, to: to - (index + 1) * DAY };
    return { run, around: { from: run.from - DAY_MARGIN_MS, to: run.to + DAY_MARGIN_MS } };
  });
}

export interface Exclusions {
  blackouts: Blackout[];
  experiments: Span[];
  /** When the blackouts that are change calendars were in force. */
  closures?: Span[];
}

/** Throws, naming the calendar, when one cannot be read. */
export async function readClosures(calendars: Calendars, blackouts: Blackout[], { from, to }: Span): Promise<Span[]> {
  const names = new Set(blackouts.flatMap((blackout) => (blackout.kind === 'calendar' ? blackout.name : [])));
  const read = (name: string): Promise<Span[]> =>
    calendars.closedSpans(name, from, to).catch((error: unknown) => {
      throw new Error(`the change calendar ${name} could not be read: ${errorText(error)}`);
    });
  return (await Promise.all([...names].map(read))).flat();
}

export function excludedSpansIn({ experiments, closures = [] }: Exclusions, span: Span): Span[] {
  return [...experiments, ...closures].filter(({ from, to }) => from < span.to && to > span.from);
}

export function ordinaryPoints(points: Point[], periodMs: number, exclusions: Exclusions): Point[] {
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return points;
  const whole = { from: first[0], to: last[0] + periodMs };
  const near = excludedSpansIn(exclusions, whole);
  const inForce = exclusions.blackouts.filter((blackout) => blackoutDuring([blackout], whole.from, whole.to));
  return points.filter(([at]) => {
    if (near.some(({ from, to }) => from < at + periodMs && to > at)) return false;
    return inForce.length === 0 || !blackoutDuring(inForce, at, at + periodMs);
  });
}

/** The finest period at which the metric's source still has data of this age, if its values compare at that period. */
function periodAtAge(metric: Metric, ageMs: number): number | undefined {
  if (metric.source.kind === 'promql') return Math.max(metric.periodMs, MINUTE);
  const finest = ageMs < 15 * DAY ? MINUTE : 5 * MINUTE;
  const periodMs = Math.ceil(metric.periodMs / finest) * finest;
  const extreme = ['Maximum', 'Minimum', undefined].includes(statOf(metric));
  return periodMs === metric.periodMs || !extreme ? periodMs : undefined;
}

/** Reads the same time of day a week at a time, until a week has nothing. A day that cannot be read is left out. */
export async function readEarlierDays(
  port: Metrics,
  metric: Metric,
  run: Span,
  exclusions: Exclusions,
): Promise<Day[]> {
  const readDay = async (day: { run: Span; around: Span }): Promise<Day[]> => {
    const periodMs = periodAtAge(metric, run.from - day.around.from + HOUR);
    if (!periodMs) return [];
    const span = covering(day.around, periodMs);
    const [reading] = await readOrUnknown(port, [{ ...metric, periodMs }], span);
    if (!reading || 'unknown' in reading || reading.points.length === 0) return [];
    const scale = addsUp(metric) ? metric.periodMs / periodMs : 1;
    const ordinary = ordinaryPoints(withMissing({ ...metric, periodMs }, reading.points, span), periodMs, exclusions);
    return [{ run: day.run, periodMs, points: ordinary.map(([at, value]) => [at, value * scale]) }];
  };
  const wanted = earlierDays(run);
  const days: Day[] = [];
  for (let first = 0; first < wanted.length; first += 7) {
    const week = (await Promise.all(wanted.slice(first, first + 7).map(readDay))).flat();
    if (week.length === 0) break;
    days.push(...week);
  }
  return days.filter((day) => day.points.length > 0);
}
