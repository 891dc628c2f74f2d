import { max, mean, min, quantile, sum } from 'simple-statistics';
import * as z from 'zod';
import { unsupported } from './service.ts';
import type { State } from './state.ts';

export const sampleSchema = z.object({
  namespace: z.string(),
  name: z.string(),
  dimensions: z.record(z.string(), z.string()).default({}),
  at: z.number(),
  values: z.array(z.number()),
});

export type Sample = z.infer<typeof sampleSchema>;
export type MetricName = Pick<Sample, 'namespace' | 'name' | 'dimensions'>;

/** A value for the start of each period that has data. */
export type Series = Map<number, number>;

export interface Window {
  from: number;
  to: number;
  periodMs: number;
}

export interface MetricStore {
  add(samples: Sample[]): void;
  read(metric: MetricName, stat: string, window: Window): Series;
}

const STATISTICS = new Map<string, (values: number[]) => number>([
  ['Average', mean],
  ['Sum', sum],
  ['Minimum', min],
  ['Maximum', max],
  ['SampleCount', (values) => values.length],
]);

function statisticOf(stat: string): (values: number[]) => number {
  const percent = /^p(100|\d{1,2}(?:\.\d+)?)$/i.exec(stat)?.[1];
  const statistic = percent ? (values: number[]) => quantile(values, Number(percent) / 100) : STATISTICS.get(stat);
  if (!statistic) throw unsupported(`the statistic ${stat}`);
  return statistic;
}

/** The whole set of dimensions must match, in any order. */
function keyOf({ namespace, name, dimensions }: MetricName): string {
  return JSON.stringify([namespace, name, Object.entries(dimensions).sort()]);
}

/** Keeps raw values, so that any percentile over any period is exact. */
export function openMetricStore({ database }: State): MetricStore {
  database.exec(`CREATE TABLE IF NOT EXISTS samples (metric TEXT, at INTEGER, numbers TEXT);
    CREATE INDEX IF NOT EXISTS samples_by_time ON samples (metric, at)`);
  const insert = database.prepare('INSERT INTO samples SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)');
  const select = database.prepare('SELECT at, numbers FROM samples WHERE metric = ? AND at >= ? AND at < ?');
  return {
    add(samples) {
      const rows = samples.filter(({ values }) => values.length > 0);
      insert.run(JSON.stringify(rows.map((sample) => [keyOf(sample), sample.at, sample.values])));
    },
    read(metric, stat, { from, to, periodMs }) {
      const statistic = statisticOf(stat);
      const periods = Map.groupBy(select.all(keyOf(metric), from, to), ({ at }) => {
        return Number(at) - ((Number(at) - from) % periodMs);
      });
      const valuesOf = (rows: Record<string, unknown>[]): number[] =>
        rows.flatMap((row) => JSON.parse(`${row.numbers}`));
      return new Map([...periods].map(([at, rows]) => [at, statistic(valuesOf(rows))]));
    },
  };
}

interface Directive {
  Namespace: string;
  Dimensions: string[][];
  Metrics: { Name: string }[];
}

/** The samples in a log line of the embedded metric format; none for any other line. */
export function embeddedSamples(line: string): Sample[] {
  if (!line.includes('"CloudWatchMetrics"')) return [];
  try {
    const record = JSON.parse(line);
    return record._aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions, Metrics }: Directive) =>
      (Dimensions.length > 0 ? Dimensions : [[]]).flatMap((names) =>
        Metrics.map(({ Name }) => ({
          namespace: Namespace,
          name: Name,
          dimensions: Object.fromEntries(names.map((name) => [name, record[name]])),
          at: record._aws.Timestamp,
          values: [record[Name]].flat(),
        })),
      ),
    );
  } catch {
    return [];
  }
}
