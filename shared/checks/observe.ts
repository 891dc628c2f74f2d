import { readReadiness } from '../kubernetes/readiness.ts';
import type { Alarm, Metrics, Point, Reading } from '../ports/metrics.ts';
import type { Uses } from '../ports/services.ts';
import type { Check, Metric } from '../template/template.ts';
import { ceilTo, finalUntil, pointsIn, withMissing } from './periods.ts';
import type { Scope, Span } from './result.ts';
import { forHost, isPerHost } from './sources.ts';

/** More untouched hosts add cost to every poll, and little to the comparison. */
export const MAX_CONTROLS = 10;
/** How much of the time before a fault is kept for its charts. */
export const LEAD_IN_PERIODS = 30;

export interface Series {
  /** Absent on a metric of the whole service. */
  host?: string;
  /** Closed periods whose lag has passed. */
  points: Point[];
  /** Newer points, which may still change. */
  fresh: Point[];
  /** Final points from before the span. They are for charts, and no check is judged on them. */
  earlier?: Point[];
}

export interface MetricView {
  metric: Metric;
  /** The periods asked for that are final. */
  span: Span;
  /** Why the metric could not be read. */
  unknown?: string;
  /** The service's series, or one for each faulted host. */
  faulted: Series[];
  controls: Series[];
}

export interface Observation {
  now: number;
  views: Map<string, MetricView>;
  /** By name. Text says why one could not be read. */
  alarms: Record<string, Alarm | string>;
}

interface Request {
  metrics: Metric[];
  checks: Check[];
  scope: Scope;
  spanFor(periodMs: number): Span;
  /** Also reads what came just before the span, which was not final yet when the baseline was taken. */
  leadIn?: boolean;
}

/** One look at the metrics and at the checks' alarms. It never throws: what cannot be read is marked unknown. */
export async function observe(s: Uses<'metrics' | 'kubernetes'>, request: Request): Promise<Observation> {
  // Taken before the read: a point is final only if it was so when it was asked for.
  const now = s.clock.now();
  const metrics = [...new Set(request.metrics)];
  const periods = [...new Set(metrics.map((metric) => metric.periodMs))];
  const groups = periods.map((periodMs) => {
    const group = metrics.filter((metric) => metric.periodMs === periodMs);
    return readViews(s.metrics, { ...request, metrics: group }, request.spanFor(periodMs), now);
  });
  const [alarms, ...views] = await Promise.all([readAlarms(s, request.checks), ...groups]);
  return { now, alarms, views: new Map(views.flat().map((view) => [view.metric.name, view])) };
}

export function viewOf({ views }: Observation, name: string): MetricView {
  const view = views.get(name);
  if (!view) throw new Error(`The metric ${name} was not read`);
  return view;
}

async function readViews(port: Metrics, request: Request, span: Span, now: number): Promise<MetricView[]> {
  const { metrics, checks, scope } = request;
  const views = metrics.map((metric): MetricView => {
    const to = Math.max(span.from, Math.min(span.to, finalUntil(metric, now)));
    return { metric, span: { from: span.from, to }, faulted: [], controls: [] };
  });
  const queries = views.flatMap((view) => {
    const { metric } = view;
    if (!isPerHost(metric)) return [{ view, into: view.faulted, metric, host: undefined as string | undefined }];
    const compared = checks.some((check) => check.kind === 'control' && check.metric === metric.name);
    const groups = [
      { into: view.faulted, hosts: scope.targets },
      { into: view.controls, hosts: compared ? scope.controls.slice(0, MAX_CONTROLS) : [] },
    ];
    return groups.flatMap(({ into, hosts }) =>
      hosts.map((host) => ({ view, into, metric: forHost(metric, host), host: host.id })),
    );
  });
  const asked = queries.map((query) => query.metric);
  const leadInMs = metrics.map(({ periodMs, lagMs }) => LEAD_IN_PERIODS * periodMs + ceilTo(lagMs, periodMs));
  const from = span.from - (request.leadIn ? Math.max(...leadInMs) : 0);
  const readings = await readTwice(port, asked, { from, to: span.to });
  queries.forEach(({ view, into, metric, host }, index) => {
    const reading = readings[index] ?? { unknown: 'no answer' };
    if ('unknown' in reading) {
      view.unknown ??= reading.unknown;
      return;
    }
    const points = withMissing(metric, pointsIn(reading.points, view.span), view.span);
    const before = { from, to: Math.min(span.from, finalUntil(metric, now)) };
    const earlier = withMissing(metric, pointsIn(reading.points, before), before);
    into.push({ host, points, earlier, fresh: pointsIn(reading.points, { from: view.span.to, to: span.to }) });
  });
  return views;
}

export async function readOrUnknown(port: Metrics, metrics: Metric[], span: Span): Promise<Reading[]> {
  if (metrics.length === 0 || span.to <= span.from) return metrics.map(() => ({ points: [] }));
  try {
    return await port.read(metrics, span.from, span.to);
  } catch (error) {
    return metrics.map(() => ({ unknown: (error as Error).message }));
  }
}

/** An unknown reading ends a fault, so one stumble gets a second try. */
async function readTwice(port: Metrics, metrics: Metric[], span: Span): Promise<(Reading | undefined)[]> {
  const first = await readOrUnknown(port, metrics, span);
  const failed = metrics.filter((_, index) => 'unknown' in (first[index] ?? {}));
  const second = await readOrUnknown(port, failed, span);
  return first.map((reading) => ('unknown' in reading ? second.shift() : reading));
}

async function readAlarms(s: Uses<'metrics' | 'kubernetes'>, checks: Check[]): Promise<Observation['alarms']> {
  const alarms = checks.filter((check) => check.kind === 'alarm');
  const names = [...new Set(alarms.flatMap(({ alarm, ready }) => (ready ? [] : [alarm])))];
  const unread = ({ message }: Error): Observation['alarms'] =>
    Object.fromEntries(names.map((name) => [name, `the alarm ${name} could not be read: ${message}`]));
  const reads = alarms.map(async ({ alarm, ready }): Promise<Observation['alarms']> => {
    if (!ready) return {};
    const read = (): Promise<Alarm | string> => readReadiness(s, ready);
    return {
      [alarm]: await read()
        .catch(read)
        .catch(({ message }: Error) => `${ready.workload} could not be read: ${message}`),
    };
  });
  if (names.length > 0) reads.push(s.metrics.alarms(names).catch(unread));
  return Object.assign({}, ...(await Promise.all(reads)));
}
