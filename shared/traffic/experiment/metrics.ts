import type { Point, Reading } from '../../ports/metrics.ts';
import type { Metric } from '../../template/template.ts';
import { SECOND } from '../../units/duration.ts';
import { getTrafficLagMs, type Second, type Traffic } from './protocol.ts';

export const ERROR_RATE_METRIC = 'traffic-error-rate';
export const MATCH_RATE_METRIC = 'traffic-match-rate';

const MEASURES = new Map<string, (second: Second) => number>([
  [MATCH_RATE_METRIC, ({ matched, sent }) => matched / sent],
  [ERROR_RATE_METRIC, ({ errors, sent }) => errors / sent],
  ['traffic-p50', ({ p50 }) => p50],
  ['traffic-p99', ({ p99 }) => p99],
  ['traffic-qps', ({ sent }) => sent],
]);

/** What a template with `traffic` may name. */
export function replayMetrics(traffic: Traffic): Record<string, Metric> {
  const common = { periodMs: SECOND, lagMs: getTrafficLagMs(traffic), missing: 'unknown', traffic: false } as const;
  return Object.fromEntries(
    [...MEASURES.keys()].map((name) => [name, { name, source: { kind: 'replay' }, ...common }]),
  );
}

export function readingOf({ name }: Metric, seconds: Second[]): Reading {
  const measure = MEASURES.get(name);
  return measure ? { points: seconds.map((one): Point => [one.at, measure(one)]) } : { unknown: 'no such measure' };
}
