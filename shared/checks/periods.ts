import type { Point } from '../ports/metrics.ts';
import type { Metric } from '../template/template.ts';
import type { Span } from './result.ts';

export function floorTo(at: number, periodMs: number): number {
  return Math.floor(at / periodMs) * periodMs;
}

export function ceilTo(at: number, periodMs: number): number {
  return Math.ceil(at / periodMs) * periodMs;
}

/** Every period that the span touches, and at least one. */
export function covering(span: Span, periodMs: number): Span {
  const from = floorTo(span.from, periodMs);
  return { from, to: Math.max(ceilTo(span.to, periodMs), from + periodMs) };
}

/** The end of the newest period whose point can no longer change. */
export function finalUntil(metric: Metric, now: number): number {
  return floorTo(now - metric.lagMs, metric.periodMs);
}

/** How many periods on end make up a check's `for`. */
export function periodsFor(forMs: number, periodMs: number): number {
  return Math.max(1, Math.ceil(forMs / periodMs));
}

/** How long overdue points are waited for. */
export function graceMs(metric: Metric): number {
  return Math.max(2 * metric.periodMs, 5000);
}

/** The points that start in the span. It searches, because a backtest cuts thousands of spans from one series. */
export function pointsIn(points: Point[], span: Span): Point[] {
  return points.slice(firstFrom(points, span.from), firstFrom(points, span.to));
}

function firstFrom(points: Point[], at: number): number {
  let low = 0;
  let high = points.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((points[middle] as Point)[0] < at) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function valuesOf(points: Point[]): number[] {
  return points.map(([, value]) => value);
}

/** Gives a zero to each period of the span that has no point, if the metric says that this is what a gap means. */
export function withMissing({ missing, periodMs }: Metric, points: Point[], span: Span): Point[] {
  if (missing !== 'zero') return points;
  const filled: Point[] = [];
  let next = span.from;
  const fillUntil = (end: number): void => {
    for (; next + periodMs <= end; next += periodMs) filled.push([next, 0]);
  };
  for (const point of points) {
    fillUntil(point[0]);
    filled.push(point);
    next = point[0] + periodMs;
  }
  fillUntil(span.to);
  return filled;
}
