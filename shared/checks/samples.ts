import { max, median, min } from 'simple-statistics';
import type { Point } from '../ports/metrics.ts';
import { valuesByPeriod } from './control.ts';
import type { Observation, Series } from './observe.ts';
import { valuesOf } from './periods.ts';
import type { ArmedCheck, Samples } from './result.ts';

const MAX_POINTS = 360;
/** Keeps a run's samples well inside one stored item, however many metrics it lists. */
const MAX_POINTS_IN_ALL = 6000;

/** A metric that is read for each host is kept as its worst faulted host, and the middle untouched one. */
export function samplesOf({ views }: Observation, armed: ArmedCheck[]): Samples {
  const samples: Samples = {};
  for (const [name, { faulted, controls }] of views) {
    const lowIsBad = armed.some(({ check, lower }) => {
      if (check.kind === 'alarm' || check.metric !== name) return false;
      return lower !== undefined || (check.kind === 'control' && check.direction === 'below');
    });
    samples[name] = combined(faulted, lowIsBad ? min : max);
    if (controls.length > 0) samples[`${name} (untouched)`] = combined(controls, median);
  }
  return mergeSamples({}, samples);
}

function combined(series: Series[], pick: (values: number[]) => number): Point[] {
  const whole = series.map((one) => ({ ...one, points: [...(one.earlier ?? []), ...one.points] }));
  return [...valuesByPeriod(whole)].map(([at, values]) => [at, Number(pick(values).toPrecision(8))]);
}

/** Adds newer samples to stored ones, and thins the whole to a bounded size. */
export function mergeSamples(stored: Samples, newer: Samples): Samples {
  const series = new Map(Object.entries(stored));
  for (const [name, points] of Object.entries(newer)) {
    const byTime = new Map([...(series.get(name) ?? []), ...points]);
    series.set(
      name,
      [...byTime].sort(([a], [b]) => a - b),
    );
  }
  const limit = Math.min(MAX_POINTS, MAX_POINTS_IN_ALL / series.size);
  return Object.fromEntries([...series].map(([name, points]) => [name, thinned(points, limit)]));
}

/** Keeps the lowest and the highest point of each slice of time, so that no spike is lost. */
function thinned(points: Point[], limit: number): Point[] {
  if (points.length <= limit) return points;
  const [from, to] = [(points[0] as Point)[0], (points.at(-1) as Point)[0]];
  const sliceMs = (to - from + 1) / Math.max(1, Math.floor(limit / 2));
  const slices: Point[][] = [];
  for (const point of points) {
    const index = Math.floor((point[0] - from) / sliceMs);
    slices[index] ??= [];
    slices[index].push(point);
  }
  return slices.flatMap((slice) => {
    const values = valuesOf(slice);
    const kept = [values.indexOf(min(values)), values.lastIndexOf(max(values))];
    return slice.filter((_, index) => kept.includes(index));
  });
}
