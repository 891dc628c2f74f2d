import type { Traffic } from '../traffic/experiment/protocol.ts';
import type { RequestSpec } from '../traffic/experiment/request-spec.ts';

/** A template after validation: defaults filled in, units converted, named metrics resolved. Plain JSON. */
export interface Template {
  id: string;
  name?: string;
  description?: string;
  owner?: string;
  mode: 'inject' | 'observe';
  targets: Selector[];
  schedule?: Schedule;
  triggers: TemplateTrigger[];
  /** From `schedule.blackouts`; they hold for every run of the template. */
  blackouts: Blackout[];
  exclusiveWith: string[];
  /** In order. The faults of one step are injected together and undone together. */
  steps: FaultUse[][];
  /** Generated or replayed all through the run. */
  traffic?: Traffic;
  restMs: number;
  baselineMs: number;
  /** Every metric that is listed or that a check names. */
  metrics: Metric[];
  guards: Guard[];
  assertions: Check[];
  notify: { onFailure: string[]; onSuccess: string[] };
  rollback: { timeoutMs: number; forceKill: boolean; recoverWithinMs: number; postVerify: Check[] };
  expiresAt?: number;
  /** Fixes the sample of targets. Without it each run draws its own. */
  seed?: string;
}

export type Amount = { instances: number } | { percent: number } | { ramp: number[] };

export interface Expression {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  values: string[];
}

/** With `cluster` and `namespace` it selects pods, with `cluster` alone that cluster's nodes, and otherwise EC2 hosts. */
export interface Selector {
  cluster?: string;
  namespace?: string;
  expressions?: Expression[];
  /** Such as `deployment/orders`. */
  workload?: string;
  pods?: string[];
  nodes?: string[];
  container?: string;
  app?: string;
  labels: Record<string, string>;
  zone?: string;
  ids?: string[];
  /** With `ids` and no amount written, all of them. */
  amount: Amount;
  spread: 'any' | 'across-zones' | 'one-zone';
}

export interface FaultUse {
  type: string;
  /** As the user wrote them, less `duration`, so that the agent validates the same text again. */
  args: Record<string, unknown>;
  durationMs: number;
}

export interface Schedule {
  /** As written. */
  cron: string;
  /** In Scheduler's dialect. */
  expression: string;
  timezone: string;
  startDeadlineMs: number;
  timeoutMs?: number;
  retry: number;
  concurrency: 'forbid' | 'allow';
  historyLimit?: number;
  jitterMs: number;
}

export type DeploymentSource = 'codedeploy' | 'codepipeline' | 'ecs' | 'cloudformation' | 'custom';

export interface DeploymentRef {
  source: DeploymentSource;
  /** The CodeDeploy application, pipeline, ECS service, stack or custom name. */
  application: string;
  /** Narrows to a deployment group, pipeline stage or ECS cluster. */
  group?: string;
}

export type TemplateTrigger =
  ({ on: 'deploy'; settleMs: number } & DeploymentRef) | { on: 'alarm'; alarm: string; coolDownMs: number };

export type Blackout =
  /** Days are 1 (Monday) to 7, the day on which the window opens. Minutes count from midnight. */
  | { kind: 'weekly'; days: number[]; fromMinute: number; toMinute: number; timezone: string }
  /** Whole days, both included, as YYYY-MM-DD. */
  | { kind: 'dates'; from: string; to: string; timezone: string }
  | { kind: 'calendar'; name: string };

export interface CloudWatchStat {
  namespace: string;
  name: string;
  dimensions: Record<string, string>;
  stat: string;
}

export type MetricSource =
  | ({ kind: 'cloudwatch' } & CloudWatchStat)
  | { kind: 'math'; expression: string; using: Record<string, CloudWatchStat> }
  /** Measured by the run's own replay; the metric's name says what. */
  | { kind: 'replay' }
  /** `region` is set for Amazon Managed Prometheus, whose requests are signed. */
  | { kind: 'promql'; query: string; url: string; region?: string };

export interface Metric {
  name: string;
  source: MetricSource;
  periodMs: number;
  /** How long after a period ends its point is final. */
  lagMs: number;
  /** `zero` suits counts that exist only when non-zero, such as a load balancer's 5xx. */
  missing: 'unknown' | 'zero';
  /** Counts requests: a run in which it stays at zero is inconclusive. */
  traffic: boolean;
}

export type Operator = '<' | '<=' | '>' | '>=';

/** States what is healthy. False for `forMs` on end is a breach. */
export type Check = {
  forMs: number;
} /** `limitsTotal` marks the default check of generated traffic, whose threshold also limits the whole fault's error rate. */ & (
  | { kind: 'threshold'; metric: string; operator: Operator; threshold: number; limitsTotal?: true }
  /** `deviation` is a positive fraction: 0.2 for 20%. */
  | { kind: 'baseline'; metric: string; direction: 'above' | 'below' | 'either'; deviation: number }
  /** Faulted hosts against untouched ones. The metric holds `${target.id}` or `${target.address}`. */
  | { kind: 'control'; metric: string; direction: 'above' | 'below' | 'either'; deviation: number }
  /** With `ready`, a workload's readiness stands in for CloudWatch's alarm, and `alarm` is only its key. */
  | { kind: 'alarm'; alarm: string; ready?: Readiness }
);

export interface Readiness {
  cluster: string;
  namespace: string;
  workload: string;
  atLeast: { pods: number } | { percent: number };
}

/** `${target.address}` in a URL or host is the faulted host's own. */
export type Guard = { everyMs: number; timeoutMs: number; failures: number } & (
  | ({ kind: 'http'; bodyContains?: string; maxLatencyMs?: number } & RequestSpec)
  | { kind: 'tcp'; host: string; port: number }
);
