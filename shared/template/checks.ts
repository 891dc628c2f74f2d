import { choice, DAY, durationBetween, Invalid, parseNumber, plain, scalar } from '../units/index.ts';
import type { Entry } from './document/entry.ts';
import { oneOf, part, readFields, refuseKeys, requireKey, value } from './document/shape.ts';
import { readinessShape, readReadinessCheck } from './kubernetes.ts';
import { type MetricScope, metricUseForm } from './metric-scope.ts';
import { name } from './names.ts';
import type { Check, Selector } from './template.ts';
import { alarmName } from './triggers.ts';

type Direction = 'above' | 'below' | 'either';

const SIGNS: Record<string, Direction> = { '+': 'above', '-': 'below' };
const DEVIATION_EXAMPLE = 'a change such as +20%, -20% or ±20%';

const deviation = scalar(
  DEVIATION_EXAMPLE,
  (typed): { direction?: Direction; fraction: number } => {
    const [, sign, amount] = /^(±|\+\/?-|[+-])? ?([\d.]+) ?%$/.exec(plain(typed).replace(/[−–]/, '-')) ?? [];
    if (!amount) throw new Invalid('not a percentage', `Write ${DEVIATION_EXAMPLE}.`);
    const fraction = parseNumber(amount) / 100;
    if (fraction === 0) throw new Invalid('no change at all would be allowed', 'Use more than 0%.');
    return { direction: sign ? (SIGNS[sign] ?? 'either') : undefined, fraction };
  },
  { type: 'string' },
);

const operator = choice(['<', '<=', '>', '>='], {
  lt: '<',
  le: '<=',
  lte: '<=',
  '≤': '<=',
  gt: '>',
  ge: '>=',
  gte: '>=',
  '≥': '>=',
});

export const checkShape = {
  metric: part(metricUseForm, "A metric's name, or its definition"),
  operator: value(operator, 'How a healthy value compares with the limit'),
  threshold: value(scalar('a number', parseNumber), "A fixed limit, in the metric's own unit"),
  baseline: value(deviation, 'The change allowed from the baseline, such as +20%'),
  control: value(deviation, 'The difference allowed between faulted and untouched hosts, such as +20%'),
  alarm: value(name, 'A CloudWatch alarm that must stay OK'),
  ...readinessShape,
  for: value(durationBetween(0, DAY), 'How long it must be false on end to be a breach; default 0s, so one point is'),
};

export function readCheck(entry: Entry, metrics: MetricScope, targets: Selector[]): Check | undefined {
  const fields = readFields(entry, checkShape);
  const forMs = fields.for ?? 0;
  const kind = oneOf(
    entry,
    ['threshold', 'baseline', 'control', 'alarm', 'ready'],
    'Say what is healthy, such as operator: "<" and threshold: 0.01.',
  );
  if (kind === 'ready') {
    refuseKeys(entry, ['metric', 'operator'], 'readiness needs no metric');
    return readReadinessCheck(entry, fields, targets, forMs);
  }
  if (kind) refuseKeys(entry, ['at-least', 'cluster', 'namespace'], 'only a check with "ready" takes this');
  if (kind === 'alarm') {
    refuseKeys(entry, ['metric', 'operator'], 'an alarm has its own metric and condition');
    return fields.alarm ? { kind, alarm: alarmName(fields.alarm), forMs } : undefined;
  }
  if (kind) requireKey(entry, 'metric', 'orders-p99');
  const metric = fields.metric.present ? metrics.resolve(fields.metric) : undefined;
  if (kind === 'threshold') {
    requireKey(entry, 'operator', '"<"');
    const { operator, threshold } = fields;
    return metric && operator && threshold !== undefined ? { kind, metric, operator, threshold, forMs } : undefined;
  }
  const change = kind && fields[kind];
  if (!kind || !change) return undefined;
  const implied = fields.operator && (fields.operator.startsWith('<') ? 'above' : 'below');
  if (implied && change.direction && implied !== change.direction) {
    const remedy = 'Pair "<" with a rise such as +20% and ">" with a fall such as -20%, or leave the operator out.';
    return entry
      .at('operator')
      .fail(`a check states what is healthy, and this contradicts ${entry.at(kind).text}`, remedy);
  }
  const direction = change.direction ?? implied ?? 'either';
  if (direction === 'below' && change.fraction >= 1) {
    return entry.at(kind).fail('a fall of 100% or more could never be a breach', 'Use less than 100%.');
  }
  return metric ? { kind, metric, direction, deviation: change.fraction, forMs } : undefined;
}
