import {
  type CloudWatchClient,
  type MetricDataQuery,
  type MetricDataResult,
  paginateDescribeAlarms,
  paginateGetMetricData,
} from '@aws-sdk/client-cloudwatch';
import { ceilTo } from '../checks/periods.ts';
import type { Alarm, Point, Reading } from '../ports/metrics.ts';
import { inBatches } from '../store/batches.ts';
import type { CloudWatchStat, Metric } from '../template/template.ts';

const MAX_QUERIES = 500;
const MAX_ALARM_NAMES = 100;

interface Asked {
  id: string;
  periodMs: number;
  queries: MetricDataQuery[];
  /** `METRICS()` takes in every query of its call. */
  alone: boolean;
}

function ask({ source, periodMs }: Metric, index: number): Asked {
  const id = `q${index}`;
  const Period = periodMs / 1000;
  const statQuery = (Id: string, { namespace, name, dimensions, stat }: CloudWatchStat): MetricDataQuery => {
    const Dimensions = Object.entries(dimensions).map(([Name, Value]) => ({ Name, Value }));
    const Metric = { Namespace: namespace, MetricName: name, Dimensions };
    return { Id, MetricStat: { Metric, Period, Stat: stat }, ReturnData: Id === id };
  };
  if (source.kind === 'replay') throw new Error("A replay's metrics exist only during its run");
  if (source.kind === 'promql') throw new Error('CloudWatch cannot answer PromQL');
  if (source.kind === 'cloudwatch') return { id, periodMs, queries: [statQuery(id, source)], alone: false };
  // Ids must be unique in a call, and two expressions may use the same names. Quoted text is matched to be left alone.
  const Expression = source.expression.replace(/"[^"]*"|'[^']*'|\w+/g, (word) =>
    Object.hasOwn(source.using, word) ? `${id}_${word}` : word,
  );
  const inputs = Object.entries(source.using).map(([name, stat]) => statQuery(`${id}_${name}`, stat));
  const queries = [...inputs, { Id: id, Expression, Period, ReturnData: true }];
  return { id, periodMs, queries, alone: /\bMETRICS\s*\(/.test(Expression) };
}

/** Periods are counted from a call's start time, so one call serves one period. */
function batches(asked: Asked[]): Asked[][] {
  const all: Asked[][] = [];
  const open = new Map<number, { batch: Asked[]; size: number }>();
  for (const one of asked) {
    const current = open.get(one.periodMs);
    if (current && !one.alone && current.size + one.queries.length <= MAX_QUERIES) {
      current.batch.push(one);
      current.size += one.queries.length;
      continue;
    }
    const batch = [one];
    all.push(batch);
    if (!one.alone) open.set(one.periodMs, { batch, size: one.queries.length });
  }
  return all;
}

function toReading(pages: MetricDataResult[], from: number, to: number): Reading {
  const last = pages.at(-1);
  if (!last) return { unknown: 'CloudWatch gave no result' };
  // Every page but the last may say PartialData.
  const bad = pages.find(
    (page) => page.StatusCode !== 'Complete' && (page === last || page.StatusCode !== 'PartialData'),
  );
  if (bad) {
    const details = (bad.Messages ?? []).map((message) => ` (${message.Value})`).join('');
    return { unknown: `CloudWatch answered ${bad.StatusCode}${details}` };
  }
  if (new Set(pages.map((page) => page.Label)).size > 1) {
    return { unknown: 'the expression gives several series; join them with SUM, AVG or MAX' };
  }
  const points = pages
    .flatMap(({ Timestamps = [], Values = [] }) => Timestamps.map((at, n): Point => [at.getTime(), Values[n] ?? NaN]))
    .filter(([at, value]) => at >= from && at < to && Number.isFinite(value));
  return { points: [...new Map(points)].sort(([a], [b]) => a - b) };
}

async function readBatch(client: CloudWatchClient, batch: Asked[], from: number, to: number): Promise<Reading[]> {
  const { periodMs } = batch[0] as Asked;
  const [start, end] = [ceilTo(from, periodMs), ceilTo(to, periodMs)];
  if (end <= start) return batch.map(() => ({ points: [] }));
  const input = {
    MetricDataQueries: batch.flatMap((one) => one.queries),
    StartTime: new Date(start),
    EndTime: new Date(end),
    ScanBy: 'TimestampAscending' as const,
  };
  const results: MetricDataResult[] = [];
  try {
    for await (const page of paginateGetMetricData({ client }, input)) {
      // A message about the whole call says that some limit cut the answer short.
      const [message] = page.Messages ?? [];
      if (message) return batch.map(() => ({ unknown: `CloudWatch answered ${message.Code} (${message.Value})` }));
      results.push(...(page.MetricDataResults ?? []));
    }
  } catch (error) {
    const { name, message } = error as Error;
    return batch.map(() => ({ unknown: `${name}: ${message}` }));
  }
  const pagesOf = (id: string): MetricDataResult[] => results.filter((result) => result.Id === id);
  return batch.map(({ id }) => toReading(pagesOf(id), start, end));
}

export async function readCloudWatch(
  client: CloudWatchClient,
  metrics: Metric[],
  from: number,
  to: number,
): Promise<Reading[]> {
  const asked = metrics.map(ask);
  const readings = new Map<Asked, Reading | undefined>();
  await Promise.all(
    batches(asked).map(async (batch) => {
      const answers = await readBatch(client, batch, from, to);
      for (const [index, one] of batch.entries()) readings.set(one, answers[index]);
    }),
  );
  return asked.map((one) => readings.get(one) as Reading);
}

export async function readAlarms(client: CloudWatchClient, names: string[]): Promise<Record<string, Alarm>> {
  const alarms = new Map<string, Alarm>(names.map((name) => [name, { state: 'missing', since: 0, lagMs: 0 }]));
  for (const AlarmNames of inBatches(names, MAX_ALARM_NAMES)) {
    // Composite alarms are left out unless they are asked for.
    const pages = paginateDescribeAlarms({ client }, { AlarmNames, AlarmTypes: ['MetricAlarm', 'CompositeAlarm'] });
    for await (const { MetricAlarms = [], CompositeAlarms = [] } of pages) {
      const periods = new Map(
        MetricAlarms.map(({ AlarmName, Period, Metrics = [] }) => [
          AlarmName,
          Period ?? Metrics.map((query) => query.Period ?? query.MetricStat?.Period).find(Boolean),
        ]),
      );
      const datapointCounts = new Map(
        MetricAlarms.map((alarm) => [alarm.AlarmName, alarm.DatapointsToAlarm ?? alarm.EvaluationPeriods]),
      );
      for (const alarm of [...MetricAlarms, ...CompositeAlarms]) {
        const periodMs = (periods.get(alarm.AlarmName) ?? 60) * 1000;
        const datapointCount = datapointCounts.get(alarm.AlarmName);
        alarms.set(alarm.AlarmName ?? '', {
          state: alarm.StateValue ?? 'INSUFFICIENT_DATA',
          since: (alarm.StateTransitionedTimestamp ?? alarm.StateUpdatedTimestamp)?.getTime() ?? 0,
          // The period must close, and its point arrive. An alarm over hours is not about one fault.
          lagMs: Math.min(periodMs, 300_000) + Math.min(2 * periodMs, 120_000),
          evaluationMs: datapointCount && datapointCount * periodMs,
        });
      }
    }
  }
  return Object.fromEntries(alarms);
}
