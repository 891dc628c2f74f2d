import { gunzipSync } from 'node:zlib';
import * as z from 'zod';
import { evaluateMaths } from './metric-maths.ts';
import type { MetricName, MetricStore, Series, Window } from './metric-store.ts';
import { jsonService, type Operation, operation } from './protocols.ts';
import { AwsError, page, type Service } from './service.ts';

export const dimensionsSchema = z
  .array(z.strictObject({ Name: z.string().min(1), Value: z.string().min(1) }))
  .max(30)
  .default([]);
const periodSchema = z
  .number()
  .positive()
  .refine((seconds) => seconds % 60 === 0 || [1, 5, 10, 20, 30].includes(seconds), 'Use 1, 5, 10, 20, 30 or n * 60');
const metricSchema = z.strictObject({ Namespace: z.string(), MetricName: z.string(), Dimensions: dimensionsSchema });
const querySchema = z.strictObject({
  Id: z.string().regex(/^[a-z]\w{0,254}$/),
  Label: z.string().optional(),
  ReturnData: z.boolean().default(true),
  Period: periodSchema.optional(),
  Expression: z.string().max(2048).optional(),
  MetricStat: z.strictObject({ Metric: metricSchema, Period: periodSchema, Stat: z.string() }).optional(),
});
const getSchema = z.strictObject({
  MetricDataQueries: z.array(querySchema).min(1).max(500),
  StartTime: z.number(),
  EndTime: z.number(),
  ScanBy: z.enum(['TimestampAscending', 'TimestampDescending']).default('TimestampDescending'),
  MaxDatapoints: z.number().int().positive().default(100_800),
  NextToken: z.string().optional(),
});
const datumSchema = z.strictObject({
  MetricName: z.string().min(1).max(255),
  Dimensions: dimensionsSchema,
  Timestamp: z.number().optional(),
  Value: z.number().optional(),
  Values: z.array(z.number()).max(150).default([]),
  Unit: z.string().optional(),
  StorageResolution: z.literal([1, 60]).default(60),
});
const putSchema = z.strictObject({
  Namespace: z.string().regex(/^(?!AWS\/).{1,255}$/),
  MetricData: z.array(datumSchema).min(1).max(1000),
});

const DAY_MS = 86_400_000;
/** Data older than the age is kept only at the resolution. */
const RETENTION: [ageMs: number, resolutionMs: number][] = [
  [63 * DAY_MS, 3_600_000],
  [15 * DAY_MS, 300_000],
  [DAY_MS / 8, 60_000],
];

export function metricName({ Namespace, MetricName, Dimensions }: z.infer<typeof metricSchema>): MetricName {
  const dimensions = Object.fromEntries(Dimensions.map(({ Name, Value }) => [Name, Value]));
  return { namespace: Namespace, name: MetricName, dimensions };
}

export function cloudWatchService(store: MetricStore, alarmOperations: Record<string, Operation>): Service {
  function put({ Namespace, MetricData }: z.infer<typeof putSchema>): void {
    const samples = MetricData.map(({ Timestamp = Date.now() / 1000, Value, Values, StorageResolution, ...datum }) => {
      const age = Date.now() - Timestamp * 1000;
      if (age > 14 * DAY_MS || age < -DAY_MS / 12) throw invalid('A Timestamp must be within the past two weeks');
      const at = Math.floor(Timestamp / StorageResolution) * StorageResolution * 1000;
      return { ...metricName({ Namespace, ...datum }), at, values: Value === undefined ? Values : [Value] };
    });
    store.add(samples);
  }

  const service = jsonService({
    ...alarmOperations,
    GetMetricData: operation(getSchema, (input) => getMetricData(store, input)),
    PutMetricData: operation(putSchema, put),
  });
  return {
    ...service,
    parse(request, caller) {
      const body = request.headers['content-encoding'] === 'gzip' ? gunzipSync(request.body) : request.body;
      return service.parse({ ...request, body }, caller);
    },
    throttled: new AwsError('Throttling', 'Rate exceeded'),
  };
}

function getMetricData(store: MetricStore, input: z.infer<typeof getSchema>): object {
  const queries = new Map(input.MetricDataQueries.map((query) => [query.Id, query]));
  if (queries.size < input.MetricDataQueries.length) throw invalid('The values of Id must be unique');
  if (input.StartTime >= input.EndTime) throw invalid('StartTime must be before EndTime');
  const anyPeriod = input.MetricDataQueries.find((query) => query.MetricStat)?.MetricStat?.Period ?? 60;

  function seriesOf(id: string, within: string[] = []): Series {
    const { MetricStat, Expression, Period = anyPeriod } = queries.get(id) ?? {};
    if (within.includes(id) || !MetricStat === !Expression) throw invalid(`${id} is not one metric or one expression`);
    const window = windowOf(input, MetricStat?.Period ?? Period);
    if (MetricStat) return window ? store.read(metricName(MetricStat.Metric), MetricStat.Stat, window) : new Map();
    return evaluateMaths(Expression ?? '', {
      seriesOf: (other) => seriesOf(other, [...within, id]),
      periods: () => (window ? periodsOf(window) : []),
    });
  }

  const returned = input.MetricDataQueries.filter((query) => query.ReturnData);
  const direction = input.ScanBy === 'TimestampAscending' ? 1 : -1;
  const points = returned
    .flatMap(({ Id }) => [...seriesOf(Id)].map(([at, value]) => ({ Id, at, value })))
    .sort((a, b) => direction * (a.at - b.at));
  const { items, next } = page(points, Math.min(100_800, input.MaxDatapoints), input.NextToken);
  const byId = Map.groupBy(items, (point) => point.Id);
  const MetricDataResults = returned.map(({ Id, Label, MetricStat }) => ({
    Id,
    Label: Label ?? MetricStat?.Metric.MetricName ?? Id,
    StatusCode: next ? 'PartialData' : 'Complete',
    Timestamps: byId.get(Id)?.map((point) => point.at / 1000) ?? [],
    Values: byId.get(Id)?.map((point) => point.value) ?? [],
  }));
  return { MetricDataResults, NextToken: next, Messages: [] };
}

/** The start is rounded down, and a period too fine for its age finds nothing. */
function windowOf({ StartTime, EndTime }: z.infer<typeof getSchema>, seconds: number): Window | undefined {
  const periodMs = seconds * 1000;
  const start = StartTime * 1000;
  const resolutionMs = RETENTION.find(([ageMs]) => Date.now() - start > ageMs)?.[1] ?? Math.min(periodMs, 60_000);
  if (periodMs % resolutionMs !== 0) return undefined;
  return { from: start - (start % resolutionMs), to: EndTime * 1000, periodMs };
}

function periodsOf({ from, to, periodMs }: Window): number[] {
  return Array.from({ length: Math.ceil((to - from) / periodMs) }, (_, index) => from + index * periodMs);
}

function invalid(message: string): AwsError {
  return new AwsError('ValidationError', message);
}
