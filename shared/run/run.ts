import type { ArmedChecks, CheckResult, Samples } from '../checks/result.ts';
import type { GuardObservation } from '../protocol/guard-observation.ts';
import type { Effect, ReportOf } from '../protocol/report.ts';
import type { PodPlace, Target } from '../targets/target.ts';
import type { FaultUse, Template } from '../template/template.ts';
import type { PlannedReplay } from '../traffic/experiment/plan.ts';
import type { ReplayView } from '../traffic/experiment/protocol.ts';
import type { Impact } from '../verdict/impact.ts';

export type Verdict = 'passed' | 'failed' | 'inconclusive' | 'aborted' | 'refused' | 'error';

export interface Outcome {
  verdict: Verdict;
  /** Stable, for programs. */
  code: string;
  /** Plain words, for people. */
  reason: string;
}

export interface Trigger {
  kind: 'manual' | 'schedule' | 'deploy' | 'alarm' | 'self-check';
  /** What makes two deliveries the same trigger: the slot, the deployment, the alarm's change or a request id. */
  key: string;
  /** When the slot was due, or the event happened. */
  at: number;
  /** The identity that AWS verified; only on manual runs. */
  by?: string;
  /** The deployment that triggered the run, or that a pipeline gate runs in. */
  deploymentId?: string;
}

export interface RunRequest {
  spec: Template;
  /** Null for a file that was never applied. */
  templateVersion: number | null;
  trigger: Trigger;
  /** Later than now for `settle` and `jitter`. */
  startAt: number;
  /** A run that has not started by then is refused as `too-late`. */
  startBy: number;
  /** Keep trying until `startBy` while a lock or a quota is taken. */
  queue: boolean;
  /** How many runs of this trigger came before, each of which injected nothing. */
  retries?: number;
}

export type Phase = 'queued' | 'baseline' | 'holding' | 'settling' | 'recovering' | 'resting' | 'finished';

export interface Run extends RunRequest {
  id: string;
  createdAt: number;
  startedAt?: number;
  endedAt?: number;
  phase: Phase;
  /** Counts attempts to plan and lock, so that a Lambda that runs twice cannot give back the other's locks. */
  attempt: number;
  /** The latest step that was begun; -1 before the first. */
  step: number;
  /** The services of the planned targets. */
  apps?: string[];
  restUntil?: number;
  /** Set once its traffic has begun: when the metrics will show a whole baseline under it. */
  warmAt?: number;
  announced?: boolean;
  /** Why the run must end, when no step says so. The first reason stays, and no step begins after it. */
  stop?: Outcome & { at: number; by?: string };
  result?: Outcome & { cleanup: 'confirmed' | 'unconfirmed' };
}

export interface PlannedStep {
  faults: FaultUse[];
  durationMs: number;
  targetIds: string[];
  /** The share of the service that this step's targets are, in percent. */
  radiusPercent: number;
}

export interface LimitUse {
  /** As in `squall.yaml`, such as `service-percent`. */
  name: string;
  /** "2 of 10 hosts of orders; at most 3" */
  words: string;
  exceeded: boolean;
}

export interface Plan {
  seed: string;
  targets: Target[];
  /** Untouched hosts of the same services, for comparison. */
  controls: Target[];
  /** Runs the guards in steps whose fault goes through an API. */
  watcher?: Target;
  replay?: PlannedReplay;
  steps: PlannedStep[];
  locks: string[];
  limits: LimitUse[];
  /** How many opted-in hosts each service, and the whole fleet, had. */
  serviceSizes: Record<string, number>;
  fleetSize: number;
  /** The running pods that had opted in, for each cluster of the plan. */
  clusterSizes?: Record<string, number>;
  /** Baseline, faults and rests, without the wait for recovery. */
  durationMs: number;
  estimatedCostUsd: number;
}

export interface HostEvidence {
  /** The node that takes the commands for a pod. */
  hostId?: string;
  pod?: PodPlace;
  /** Not a target: an untouched host that runs the guards for a fault that has no agent. */
  watcher?: boolean;
  /** For a fault that goes through an API: its undo, stored before the call. */
  api?: {
    type: string;
    asked: string;
    memo: unknown;
    durationMs: number;
    calledAt?: number;
    caller?: string;
    answered?: boolean;
  };
  ready?: boolean;
  agentVersion?: string;
  refused?: { code: string; reason: string };
  /** Set when the host has closed open connections for a fault that cannot reach them. */
  reconnected?: { at: number; connectionCount: number };
  injectedAt?: number;
  effects?: Effect[];
  guards?: GuardObservation[];
  trafficPaths?: GuardObservation['paths'];
  ended?: Pick<ReportOf<'ended'>, 'cause' | 'detail' | 'exposureMs' | 'at'>;
  /** Absent until it is known. `untouched`, `clean` and `gone` are confirmed. */
  cleanup?: { state: 'untouched' | 'clean' | 'gone' | 'dirty'; by: string; at: number; left: string[] };
  recovery?: Pick<ReportOf<'recovered'>, 'recovered' | 'afterMs' | 'detail'>;
  /** After an eviction: how long the workload had fewer ready pods than before, to the second. */
  capacityGapMs?: number;
}

export interface RevertCommand {
  commandId: string;
  at: number;
  hostIds: string[];
  force: boolean;
}

/** What is known of one step. It exists before anything is sent, so it also records the intent to inject. */
export interface StepRecord {
  index: number;
  begunAt: number;
  /** When every host had been sent the plan. */
  launchedAt?: number;
  commandIds: string[];
  reverts: RevertCommand[];
  /** Written before the hosts are told to inject: without it, none can have. */
  liveAt?: number;
  /** Set when hosts make clients reconnect first. They inject only after `checksHeldAt`. */
  reconnection?: { checksHeldAt?: number };
  /** When the lease was stopped. */
  stoppedAt?: number;
  /** When the last tier of rollback was first tried. */
  overdueAt?: number;
  settledAt?: number;
  /** When `checks` became final, on the data that covers the whole fault. */
  judgedAt?: number;
  /** When every check held again. */
  recoveredAt?: number;
  /** When the circuit breaker saw a breach. */
  detectedAt?: number;
  /** Every host that was, or may have been, sent the plan. */
  hosts: Record<string, HostEvidence>;
  checks: CheckResult[];
  /** What the run's generated or replayed requests met during the fault. */
  trafficImpact?: Impact;
  /** Why the control plane cut the step short. */
  cut?: Outcome;
  /** Set once the step is judged. */
  outcome?: Outcome;
}

export interface RunSummary {
  id: string;
  template: string;
  apps: string[];
  faults: string[];
  mode: Template['mode'];
  trigger: Trigger;
  phase: Phase;
  createdAt: number;
  endedAt: number | null;
  verdict: Verdict | null;
  cleanup: 'confirmed' | 'unconfirmed' | null;
  code: string | null;
  reason: string | null;
}

/** Everything about a run: what the API returns, and what reports are made from. */
export interface RunView extends RunSummary {
  spec: Template;
  templateVersion: number | null;
  startAt: number;
  startedAt: number | null;
  step: number;
  targets: Target[];
  plan: Plan | null;
  armed: ArmedChecks | null;
  steps: StepRecord[];
  samples: Samples;
  replay?: ReplayView;
  /** Null until the run has ended. */
  measures: Measures | null;
  /** Null when Squall sent no request during a fault. */
  impact: Impact | null;
}

export interface Measures {
  /** The widest step of the ramp in which every fault held. */
  safeRadius: { targets: number; percent: number } | null;
  /** From injection until a check or guard was seen to be breached. */
  timeToDetectMs: number | null;
  /** The longest that a step took from its revert until everything held again. */
  timeToRecoverMs: number | null;
  /** From 0 to 100; only a run that passed or failed has one. */
  score: number | null;
}
