import {
  choice,
  DAY,
  durationBetween,
  flag,
  HOUR,
  Invalid,
  MINUTE,
  matching,
  SECOND,
  scalar,
  suggest,
  textUpTo,
} from '../units/index.ts';
import { httpUrl } from './address.ts';
import type { Entry } from './document/entry.ts';
import {
  defined,
  type Fields,
  namedValues,
  oneOf,
  part,
  readFields,
  readNamed,
  refuseKeys,
  requireKey,
  value,
} from './document/shape.ts';
import { name } from './names.ts';
import type { CloudWatchStat, Metric, MetricSource } from './template.ts';

const STATS = ['Average', 'Sum', 'Minimum', 'Maximum', 'SampleCount', 'IQM'];
const SHORT_STATS: Record<string, string> = { avg: 'average', mean: 'average', min: 'minimum', max: 'maximum' };
const HIGH_RESOLUTION_SECONDS = [1, 5, 10, 20, 30];
const LOAD_BALANCERS = /^AWS\/(Application|Network|Gateway)?ELB$/;

function parseStat(typed: string): string {
  const text = typed.trim().toLowerCase();
  const stat = STATS.find((one) => [text, SHORT_STATS[text]].includes(one.toLowerCase()));
  if (stat) return stat;
  if (/^(p|tm|wm|tc|ts)(100|\d\d?(\.\d{1,10})?)$/.test(text)) return text;
  if (/^(tm|wm|tc|ts|pr)\((?!:\))([\d.]+%?)?:([\d.]+%?)?\)$/.test(text)) return text.toUpperCase();
  throw new Invalid('not a CloudWatch statistic', suggest(typed, [...STATS, 'p50', 'p99', 'p99.9']));
}

const statShape = {
  namespace: value(name, 'The CloudWatch namespace'),
  name: value(name, "The metric's name in CloudWatch"),
  dimensions: namedValues(name, "The metric's whole set of dimensions"),
  stat: value(scalar('a statistic such as Sum or p99', parseStat, { examples: [...STATS, 'p99'] }), 'The statistic'),
};

export const metricShape = {
  ...statShape,
  expression: value(textUpTo(2048), 'CloudWatch metric maths over the ids under "using"'),
  using: part({ named: { keys: statShape } }, 'The statistics that the expression names'),
  promql: value(textUpTo(4096), 'A PromQL query that gives one series'),
  url: value(httpUrl, "The Prometheus server's base URL"),
  region: value(
    matching(/^[a-z]{2,4}(-[a-z]+)+-\d$/, 'a region such as us-east-1'),
    'Signs requests for Amazon Managed Prometheus',
  ),
  period: value(durationBetween(SECOND, DAY), 'The time that one point covers; default 1m'),
  lag: value(durationBetween(0, HOUR), 'How long after a period ends its point is final'),
  missing: value(choice(['unknown', 'zero'], { 0: 'zero' }), 'What a gap means; default unknown'),
  traffic: value(flag, 'Counts requests: a run in which it stays at zero is inconclusive'),
};

export const SOURCE_KEYS = {
  namespace: Object.keys(statShape),
  expression: ['expression', 'using'],
  promql: ['promql', 'url', 'region'],
};

/** Always gives a metric, so that a wrong definition is not also reported wherever it is named. */
export function readMetric(entry: Entry, metricName: string): Metric {
  const fields = readFields(entry, metricShape);
  const source = readMetricSource(entry, fields);
  const stats = source.kind === 'cloudwatch' ? [source] : source.kind === 'math' ? Object.values(source.using) : [];
  const namespaces = stats.map((stat) => stat.namespace);
  // EC2 publishes every five minutes unless detailed monitoring is on.
  const periodMs = fields.period ?? (namespaces.includes('AWS/EC2') ? 5 * MINUTE : MINUTE);
  checkPeriod(entry.at('period'), periodMs, source, namespaces);
  const lagMs =
    fields.lag ?? Math.max(30 * SECOND, ...namespaces.map((namespace) => defaultLagMs(namespace, periodMs)));
  return {
    name: metricName,
    source,
    periodMs,
    lagMs,
    missing: fields.missing ?? 'unknown',
    traffic: fields.traffic ?? (source.kind === 'cloudwatch' && countsRequests(source)),
  };
}

function countsRequests({ namespace, name, stat }: CloudWatchStat): boolean {
  const named =
    /^(RequestCount|Requests|Invocations)$/i.test(name) || (namespace === 'AWS/ApiGateway' && name === 'Count');
  return named && (stat === 'Sum' || stat === 'SampleCount');
}

function defaultLagMs(namespace: string, periodMs: number): number {
  if (namespace.startsWith('AWS/')) return (LOAD_BALANCERS.test(namespace) ? 3 : 5) * MINUTE;
  return periodMs < MINUTE ? 30 * SECOND : 2 * MINUTE;
}

function checkPeriod(entry: Entry, periodMs: number, source: MetricSource, namespaces: string[]): void {
  if (periodMs % MINUTE === 0) return;
  if (source.kind === 'promql') {
    if (periodMs % SECOND !== 0) entry.fail('not a whole number of seconds', 'Round it, such as 15s.');
  } else if (namespaces.some((namespace) => namespace.startsWith('AWS/'))) {
    entry.fail("AWS's own metrics come in whole minutes", 'Use 1m or a multiple of it.');
  } else if (!HIGH_RESOLUTION_SECONDS.includes(periodMs / SECOND)) {
    entry.fail(
      'CloudWatch has no such period',
      'Use whole minutes, or 1s, 5s, 10s, 20s or 30s for a high-resolution metric.',
    );
  }
}

function readMetricSource(entry: Entry, fields: Fields<typeof metricShape>): MetricSource {
  const kind = oneOf(
    entry,
    ['namespace', 'expression', 'promql'],
    'Write { namespace, name, stat }, { expression, using } or { promql, url }.',
  );
  if (!kind) return { kind: 'math', expression: '', using: {} };
  for (const [other, keys] of Object.entries(SOURCE_KEYS)) {
    if (!entry.has(other)) refuseKeys(entry, keys, `only a metric with "${other}" takes this`);
  }
  if (kind === 'namespace') return { kind: 'cloudwatch', ...toStat(entry, fields) };
  if (kind === 'expression') return readMath(entry, fields.expression?.trim() ?? '', fields.using);
  requireKey(entry, 'url', 'http://prometheus.internal:9090');
  const url = fields.url ?? '';
  if (url.includes('${target.'))
    entry.at('url').fail('the server cannot depend on the target', 'Put ${target.address} in the query.');
  const region =
    fields.region ?? /^https:\/\/aps-workspaces(?:-fips)?\.([\w-]+)\.(amazonaws\.com|api\.aws)/.exec(url)?.[1];
  return defined({ kind: 'promql', query: fields.promql?.trim() ?? '', url, region });
}

function toStat(
  entry: Entry,
  { namespace = '', name = '', dimensions, stat = '' }: Fields<typeof statShape>,
): CloudWatchStat {
  requireKey(entry, 'namespace', 'AWS/ApplicationELB');
  requireKey(entry, 'name', 'TargetResponseTime');
  requireKey(entry, 'stat', 'Sum, Average or p99');
  if (Object.keys(dimensions).length > 30)
    entry.at('dimensions').fail('CloudWatch allows 30 dimensions', 'Remove some.');
  return { namespace, name, dimensions, stat };
}

function readMath(entry: Entry, expression: string, usingEntry: Entry): MetricSource {
  const using = readNamed(usingEntry, (child, id) => {
    if (!/^[a-z]\w{0,63}$/.test(id))
      child.failKey('not a CloudWatch id', 'Start with a lower-case letter, and use only letters, digits and _.');
    return toStat(child, readFields(child, statShape));
  });
  const ids = Object.keys(using);
  if (ids.length === 0)
    usingEntry.fail('the expression has no statistics to work on', 'Define each id that it names under "using".');
  // CloudWatch's functions and keywords are upper-case, so any other word outside quotes is an id.
  const named = ids.length === 0 ? [] : (expression.replace(/"[^"]*"|'[^']*'/g, '').match(/\b[a-z]\w*/g) ?? []);
  for (const id of new Set(named.filter((one) => !ids.includes(one)))) {
    entry
      .at('expression')
      .fail(`"${id}" is not defined under "using"`, `${suggest(id, ids)} Functions are written in upper case.`);
  }
  return { kind: 'math', expression, using };
}
