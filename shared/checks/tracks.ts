import type { Operator } from '../template/template.ts';
import { isLevelBeyondNoise } from './baseline.ts';
import { compareHosts } from './control.ts';
import type { MetricView } from './observe.ts';
import type { ArmedCheck } from './result.ts';
import { addsUp, statOf } from './sources.ts';
import type { Mark, Stretch } from './stretches.ts';
import type { Exceedance, Side } from './user-limit.ts';
import { formatValue, OPERATOR_WORDS } from './words.ts';

/** A check applied to one series, period by period. */
export interface Track {
  /** "orders-p99", or "cpu on i-0abc" */
  label: string;
  marks: Mark[];
  /** Whether an unhealthy stretch is more than chance; absent when the limit already allows for noise. */
  isReal?(stretch: Stretch): boolean;
  /** Whether noise cannot explain a median beyond the user's limit. */
  isLevelSignificant?(exceedance: Exceedance): boolean;
  /** The share of healthy points that are beyond the user's limit. */
  getExceedanceRate?(side: Side): number;
  noiseLimits?: { lower?: number; upper?: number };
  /** Why these marks could not show a breach, whatever their values. */
  powerless?: string;
}

export const HOLDS: Record<Operator, (value: number, limit: number) => boolean> = {
  '<': (value, limit) => value < limit,
  '<=': (value, limit) => value <= limit,
  '>': (value, limit) => value > limit,
  '>=': (value, limit) => value >= limit,
};

interface Bound {
  operator: Operator;
  limit: number;
  words: string;
}

function boundsOf({ check, lower, upper, baseline = 0, noise }: ArmedCheck): Bound[] {
  if (check.kind === 'threshold') {
    const { operator, threshold } = check;
    return [{ operator, limit: threshold, words: `${OPERATOR_WORDS[operator]} ${threshold}` }];
  }
  const bound = (operator: Operator, limit?: number, noiseLimit = limit): Bound[] => {
    if (limit === undefined || noiseLimit === undefined) return [];
    const words = `${OPERATOR_WORDS[operator]} ${formatValue(limit)}, from a baseline of ${formatValue(baseline)}`;
    return [{ operator, limit: noiseLimit, words }];
  };
  return [...bound('<=', upper, noise?.upper?.limit), ...bound('>=', lower, noise?.lower?.limit)];
}

/** With `useFresh`, points that are not final count too, but only where late data cannot make them healthy. */
export function tracksOf(armed: ArmedCheck, view: MetricView, useFresh = false): Track[] {
  if (armed.check.kind === 'control') return [compareHosts(armed.check, view)];
  const { metric } = view;
  const bounds = boundsOf(armed);
  const settled = bounds.filter(({ operator }) =>
    operator.startsWith('<') ? addsUp(metric) || statOf(metric) === 'Maximum' : statOf(metric) === 'Minimum',
  );
  const broken = (among: Bound[], value: number): string | undefined =>
    among.find(({ operator, limit }) => !HOLDS[operator](value, limit))?.words;

  const { noise, lower, upper } = armed;
  const userLimits = noise && { lower, upper };

  return view.faulted.map(({ host, points, fresh }): Track => {
    const marks = points.map(([at, value]): Mark => ({ at, value, broke: broken(bounds, value), userLimits }));
    let next = view.span.to;
    for (const [at, value] of useFresh ? fresh : []) {
      const broke = broken(settled, value);
      if (!broke) continue;
      // The periods skipped may yet turn out healthy, so they must not join two stretches into one.
      if (at > next) marks.push({ at: next, value });
      marks.push({ at, value, broke });
      next = at + metric.periodMs;
    }
    return {
      label: host ? `${metric.name} on ${host}` : metric.name,
      marks,
      noiseLimits: { lower: noise?.lower?.limit, upper: noise?.upper?.limit },
      getExceedanceRate: (side) => noise?.[side]?.exceedanceRate ?? 0,
      isLevelSignificant: (exceedance) => isLevelBeyondNoise(noise?.[exceedance.side], exceedance),
    };
  });
}
