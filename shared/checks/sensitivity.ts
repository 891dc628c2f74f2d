import { max } from 'simple-statistics';
import type { MetricCheck, Trial } from './backtest.ts';
import { sustained } from './noise.ts';
import { periodsFor } from './periods.ts';
import { describeCheck } from './words.ts';

export interface Sensitivity {
  direction: 'rise' | 'fall';
  /** The middle one of the limits that the user wrote. */
  limit: number;
  /** The least change, in the metric's own unit, that would have been a breach in half of the healthy windows. */
  amount: number;
  /** The same as a percentage of the values; null where they are zero. */
  percent: number | null;
  /** The percentage that would have been a breach in nine of ten. */
  percentInMost: number | null;
}

export interface CheckSummary {
  words: string;
  judged: number;
  breached: number;
  /** Windows that neither held nor were breached. */
  inconclusive: number;
  smallestChange: Sensitivity[];
}

export function summarise(check: MetricCheck, trials: Trial[]): CheckSummary {
  const held = trials.filter(({ judgement }) => judgement.state === 'held');
  const breached = trials.filter(({ judgement }) => judgement.state === 'breached').length;
  const inconclusive = trials.length - held.length - breached;
  const smallestChange = [...sensitivity(check, held, 'rise'), ...sensitivity(check, held, 'fall')];
  return { words: describeCheck(check), judged: held.length + breached, breached, inconclusive, smallestChange };
}

function sensitivity(check: MetricCheck, held: Trial[], direction: Sensitivity['direction']): Sensitivity[] {
  const sign = direction === 'rise' ? 1 : -1;
  const margins = held.flatMap(({ armed, view }) => {
    const side = direction === 'rise' ? 'upper' : 'lower';
    const limit = armed?.[side];
    const values = view.faulted.flatMap(({ points }) => points.map(([, value]) => sign * value));
    const levels = sustained(values, periodsFor(check.forMs, view.metric.periodMs));
    if (limit === undefined || levels.length === 0) return [];
    const amount = sign * (armed?.noise?.[side]?.limit ?? limit) - max(levels);
    return [{ limit, amount, percent: max(levels) === 0 ? Infinity : (100 * amount) / Math.abs(max(levels)) }];
  });
  if (margins.length === 0) return [];
  const share = (field: keyof (typeof margins)[number], part: number): number => {
    const sorted = Float64Array.from(margins, (margin) => margin[field]).sort();
    return sorted[Math.ceil(part * sorted.length) - 1] as number;
  };
  const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
  const [percent, percentInMost] = [finite(share('percent', 0.5)), finite(share('percent', 0.9))];
  return [{ direction, limit: share('limit', 0.5), amount: share('amount', 0.5), percent, percentInMost }];
}
