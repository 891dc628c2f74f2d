import { median } from 'simple-statistics';
import type { Check } from '../template/template.ts';
import { mannWhitney } from './mann-whitney.ts';
import type { MetricView, Series } from './observe.ts';
import type { Mark, Stretch } from './stretches.ts';
import type { Track } from './tracks.ts';
import type { Side } from './user-limit.ts';
import { formatValue } from './words.ts';

const SIGNIFICANCE = 0.01;

export function valuesByPeriod(series: Series[]): Map<number, number[]> {
  const periods = new Map<number, number[]>();
  for (const [at, value] of series.flatMap(({ points }) => points)) {
    const values = periods.get(at);
    if (values) values.push(value);
    else periods.set(at, [value]);
  }
  return new Map([...periods].sort(([a], [b]) => a - b));
}

/** Each period's limit comes from the untouched hosts in that same period, so a swing that moves all hosts is no breach. */
export function compareHosts(check: Extract<Check, { kind: 'control' }>, view: MetricView): Track {
  const faulted = valuesByPeriod(view.faulted);
  const untouched = valuesByPeriod(view.controls);
  const marks: Mark[] = [];
  for (const [at, values] of faulted) {
    const others = untouched.get(at);
    // A faulted host that went silent may be the one that suffers.
    if (!others || values.length < view.faulted.length) continue;
    const [value, usual] = [median(values), median(others)];
    const room = Math.abs(usual) * check.deviation;
    const versus = `, with the untouched hosts at ${formatValue(usual)}`;
    const userLimits = {
      lower: check.direction === 'above' ? undefined : usual - room,
      upper: check.direction === 'below' ? undefined : usual + room,
    };
    const mark: Mark = { at, value, userLimits };
    if (check.direction !== 'below' && value > usual + room)
      mark.broke = `at most ${formatValue(usual + room)}${versus}`;
    if (check.direction !== 'above' && value < usual - room)
      mark.broke = `at least ${formatValue(usual - room)}${versus}`;
    marks.push(mark);
  }

  // A stretch could begin in any period, and lean either way: each is another chance of a fluke.
  const level = SIGNIFICANCE / Math.max(1, marks.length) / (check.direction === 'either' ? 2 : 1);
  const pool = (periods: Map<number, number[]>, among: Mark[]): number[] =>
    among.flatMap(({ at }) => periods.get(at) ?? []);
  const isReal = (stretch: Pick<Stretch, 'marks'>): boolean => {
    const [ours, theirs] = [pool(faulted, stretch.marks), pool(untouched, stretch.marks)];
    const above = check.direction !== 'below' && mannWhitney(ours, theirs).p <= level;
    return above || (check.direction !== 'above' && mannWhitney(theirs, ours).p <= level);
  };
  const [ours, theirs] = [pool(faulted, marks).length, pool(untouched, marks).length];
  const powerless =
    leastChance(ours, theirs) > level
      ? `${ours} points of ${view.metric.name} from faulted hosts and ${theirs} from untouched ones are too few to compare. Lengthen the fault, shorten the period or add hosts`
      : undefined;
  return {
    label: `${view.metric.name} on the faulted hosts`,
    marks,
    isReal,
    powerless,
    isLevelSignificant: isReal,
    getExceedanceRate: (side) => getControlExceedanceRate(untouched, check.deviation, side),
  };
}

/** The share of the untouched hosts' points that are beyond `deviation` from the median of the other untouched hosts. */
function getControlExceedanceRate(untouched: Map<number, number[]>, deviation: number, side: Side): number {
  const exceedances = [...untouched.values()]
    .filter((values) => values.length > 1)
    .flatMap((values) =>
      values.map((value, index) => {
        const usual = median(values.toSpliced(index, 1));
        return (side === 'upper' ? value - usual : usual - value) > Math.abs(usual) * deviation;
      }),
    );
  return exceedances.filter(Boolean).length / Math.max(1, exceedances.length);
}

/** The p-value of two samples that do not overlap at all. */
function leastChance(m: number, n: number): number {
  let chance = 1;
  for (let i = 1; i <= m; i++) chance *= i / (n + i);
  return chance;
}
