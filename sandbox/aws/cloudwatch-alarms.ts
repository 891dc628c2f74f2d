import * as z from 'zod';
import { arn } from './account.ts';
import { dimensionsSchema, metricName } from './cloudwatch.ts';
import type { Bus } from './eventbridge.ts';
import type { MetricStore } from './metric-store.ts';
import { type Operation, operation } from './protocols.ts';
import { AwsError, page } from './service.ts';
import type { Stack } from './stack.ts';
import type { State } from './state.ts';

const COMPARISONS = {
  GreaterThanThreshold: (value: number, threshold: number) => value > threshold,
  GreaterThanOrEqualToThreshold: (value: number, threshold: number) => value >= threshold,
  LessThanThreshold: (value: number, threshold: number) => value < threshold,
  LessThanOrEqualToThreshold: (value: number, threshold: number) => value <= threshold,
};
const EVALUATION_MS = 10_000;

const stateSchema = z.enum(['OK', 'ALARM', 'INSUFFICIENT_DATA']);
const putSchema = z.strictObject({
  AlarmName: z.string().min(1).max(255),
  AlarmDescription: z.string().max(1024).optional(),
  Namespace: z.string(),
  MetricName: z.string(),
  Dimensions: dimensionsSchema,
  Statistic: z.enum(['Average', 'Sum', 'Minimum', 'Maximum', 'SampleCount']).optional(),
  ExtendedStatistic: z
    .string()
    .regex(/^p\d{1,2}(\.\d+)?$/)
    .optional(),
  Period: z.number().refine((seconds) => [10, 20, 30].includes(seconds) || (seconds > 0 && seconds % 60 === 0)),
  EvaluationPeriods: z.number().int().positive(),
  DatapointsToAlarm: z.number().int().positive().optional(),
  Threshold: z.number(),
  ComparisonOperator: z.enum(Object.keys(COMPARISONS) as (keyof typeof COMPARISONS)[]),
  TreatMissingData: z.enum(['missing', 'breaching', 'notBreaching', 'ignore']).default('missing'),
});
const describeSchema = z.strictObject({
  AlarmNames: z.array(z.string()).max(100).optional(),
  AlarmNamePrefix: z.string().default(''),
  StateValue: stateSchema.optional(),
  AlarmTypes: z.array(z.string()).default(['MetricAlarm']),
  MaxRecords: z.number().int().min(1).max(100).default(50),
  NextToken: z.string().optional(),
});

type StateValue = z.infer<typeof stateSchema>;
type Rule = z.infer<typeof putSchema>;

interface Alarm {
  name: string;
  description?: string;
  /** The stack's own alarms have none here: they watch AWS's metrics, which the sandbox lacks. */
  rule?: Rule;
  state: StateValue;
  reason: string;
  since: number;
  /** What the metric last said. A state that was set by hand stays until this changes. */
  evaluated: StateValue;
}

const alarmArn = (name: string): string => arn('cloudwatch', `alarm:${name}`);

export function startAlarms(stack: Stack, store: MetricStore, bus: Bus, state: State): Record<string, Operation> {
  const alarms = state.collection<Alarm>('alarms');

  function put(name: string, description?: string, rule?: Rule): void {
    const unknown = 'INSUFFICIENT_DATA';
    const fresh = { state: unknown, evaluated: unknown, reason: 'Unchecked', since: Date.now() } as const;
    alarms.set(name, { ...fresh, ...alarms.get(name), name, description, rule });
  }

  async function setState(name: string, value: StateValue, reason: string): Promise<void> {
    const before = alarms.get(name);
    if (!before) throw new AwsError('ResourceNotFound', `The alarm ${name} does not exist`, 404);
    if (before.state === value) return;
    const after = { ...before, state: value, reason, since: Date.now() };
    alarms.set(name, after);
    await bus.emit({
      source: 'aws.cloudwatch',
      'detail-type': 'CloudWatch Alarm State Change',
      resources: [alarmArn(name)],
      detail: {
        alarmName: name,
        state: stateInEvent(after),
        previousState: stateInEvent(before),
        configuration: { description: after.description },
      },
    });
  }

  function describe(input: z.infer<typeof describeSchema>): object {
    const matching = alarms
      .values()
      .filter(({ name }) => name.startsWith(input.AlarmNamePrefix) && (input.AlarmNames?.includes(name) ?? true))
      .filter((alarm) => input.AlarmTypes.includes('MetricAlarm') && alarm.state === (input.StateValue ?? alarm.state));
    const { items, next } = page(matching, input.MaxRecords, input.NextToken);
    return { MetricAlarms: items.map(described), CompositeAlarms: [], NextToken: next };
  }

  for (const { name, properties } of stack.all<{ AlarmDescription?: string }>('AWS::CloudWatch::Alarm')) {
    put(name, properties.AlarmDescription);
  }
  setInterval(() => {
    for (const alarm of alarms.values()) {
      const evaluated = alarm.rule && evaluate(alarm.rule, store);
      if (!evaluated || evaluated === alarm.evaluated) continue;
      alarms.set(alarm.name, { ...alarm, evaluated });
      void setState(alarm.name, evaluated, 'The metric was evaluated against the threshold');
    }
  }, EVALUATION_MS);

  const resources = ({ AlarmName }: { AlarmName: string }): string[] => [alarmArn(AlarmName)];
  return {
    PutMetricAlarm: operation(putSchema, (rule) => put(rule.AlarmName, rule.AlarmDescription, rule), resources),
    DescribeAlarms: operation(describeSchema, describe),
    SetAlarmState: operation(
      z.strictObject({ AlarmName: z.string(), StateValue: stateSchema, StateReason: z.string().max(1023) }),
      ({ AlarmName, StateValue, StateReason }) => setState(AlarmName, StateValue, StateReason),
      resources,
    ),
  };
}

function evaluate(rule: Rule, store: MetricStore): StateValue | undefined {
  const { EvaluationPeriods, DatapointsToAlarm = EvaluationPeriods, TreatMissingData } = rule;
  const [to, periodMs] = [Date.now(), rule.Period * 1000];
  const stat = rule.ExtendedStatistic ?? rule.Statistic ?? 'Average';
  const values = [
    ...store.read(metricName(rule), stat, { from: to - EvaluationPeriods * periodMs, to, periodMs }).values(),
  ];
  if (values.length === 0 && TreatMissingData === 'missing') return 'INSUFFICIENT_DATA';
  if (values.length === 0 && TreatMissingData === 'ignore') return undefined;
  const gaps = TreatMissingData === 'breaching' ? EvaluationPeriods - values.length : 0;
  const breaches = values.filter((value) => COMPARISONS[rule.ComparisonOperator](value, rule.Threshold));
  return breaches.length + gaps >= DatapointsToAlarm ? 'ALARM' : 'OK';
}

function stateInEvent({ state, reason, since }: Alarm): object {
  return { value: state, reason, timestamp: new Date(since).toISOString().replace('Z', '+0000') };
}

function described({ name, description, rule, state, reason, since }: Alarm): object {
  return {
    ...rule,
    AlarmName: name,
    AlarmArn: alarmArn(name),
    AlarmDescription: description,
    StateValue: state,
    StateReason: reason,
    StateUpdatedTimestamp: since / 1000,
    StateTransitionedTimestamp: since / 1000,
  };
}
