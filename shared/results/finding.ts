import { digestOf } from '../audit/hash.ts';
import { findFault } from '../faults/catalogue.ts';
import type { FaultInfo } from '../faults/fault.ts';
import { counted } from '../run/outcomes.ts';
import type { PlannedStep, RunView } from '../run/run.ts';
import type { Impact } from '../verdict/impact.ts';
import { estimateHarmedShare } from '../verdict/severity.ts';
import { describeExperiment, type Experiment, isAtLeastAsSevere } from './experiment.ts';
import { findCallerName, findDependency, formatFaultSubject } from './subject.ts';

export type Priority = 'P0' | 'P1' | 'P2';

export interface Finding {
  id: string;
  state: 'open' | 'closed';
  priority: Priority;
  template: string;
  apps: string[];
  faults: string[];
  /** The fewest targets at which it was seen. Only a pass at this width or more closes it. */
  targets: number;
  /** What the targets call and the fault cut off, such as `db.internal`. */
  dependency?: string;
  /** That of the latest run that showed it. Absent in a finding of format 1, whose evidence names that run. */
  experiment?: Experiment;
  title: string;
  recommendation: string;
  openedAt: number;
  occurrences: number;
  /** The latest runs that showed it, newest first. */
  evidence: {
    runId: string;
    at: number;
    code: string;
    reason: string;
    targets: number;
    percent: number;
    impact?: Impact;
  }[];
  /** By a run that passed, or by a person who dismissed it. */
  closed?: { at: number; runId?: string; dismissal?: { by: string; reason: string } };
  opsItemId?: string;
}

/** One zone of three, which every service should be able to lose. */
const ZONE_PERCENT = 34;
const MIN_HARMED_SHARE = { P0: 0.5, P1: 0.05 };

const ADVICE: Record<FaultInfo['family'], string> = {
  none: 'Nothing was injected, so the check fails by itself: compare its limit with ordinary traffic by running squall backtest.',
  network:
    "Give calls to and from these hosts a time-out below the caller's own, retry on another host within a budget, and have the load balancer eject slow hosts.",
  resources:
    'Shed load before the resource runs out, isolate the service from its neighbours with limits, and scale out on that resource sooner.',
  process:
    'Have health checks take a dead or frozen process out of rotation within seconds, and let callers time out and retry on another host.',
  files:
    'Take file I/O off the request path or give it a time-out, and handle the error by degrading instead of failing the request.',
  http: 'Give this call a time-out, bounded retries with jitter, and a circuit breaker that falls back to a cached or default answer.',
  traffic:
    'Recording changes no answer, so the check fails by itself: compare its limit with ordinary traffic by running squall backtest.',
  jvm: 'Catch the failure or time the call out at this boundary, and give it a pool of its own so that it cannot starve other requests.',
  database:
    'Bound the wait for a connection, keep a warm minimum in the pool, and serve reads from a cache or replica when none is free.',
  container:
    'Give the container readiness and liveness probes that notice within seconds, run more replicas, and let callers retry on another.',
  kubernetes:
    'Run more replicas spread over nodes and zones, add a disruption budget, and drain connections before a pod exits.',
  ec2: 'Keep spare capacity in other zones, and shorten the health check that takes a lost instance out of the load balancer.',
};

function faultTypes({ faults }: PlannedStep): string[] {
  return [...new Set(faults.map(({ type }) => type))].sort();
}

function nounOf({ targets }: RunView): string {
  return targets.some(({ pod }) => pod) ? 'pod' : 'host';
}

function recommend(view: RunView, step: PlannedStep): string {
  if (view.code === 'not-recovered') {
    return 'The service did not come back once the fault was gone. Restart its processes under a supervisor, and look for connections, queues or retries that keep it down.';
  }
  const safe = view.measures?.safeRadius;
  if (safe && step.radiusPercent < 100) {
    return `It held with ${counted(safe.targets, nounOf(view))} faulted but not with ${step.targetIds.length}, so the rest cannot carry the load. Add capacity or shed load, or plan on losing at most ${safe.percent}% at once.`;
  }
  return [...new Set(faultTypes(step).map((type) => ADVICE[findFault(type)?.family ?? 'none']))].join(' ');
}

function priorityOf(view: RunView, step: PlannedStep): Priority {
  if (view.code === 'not-recovered') return 'P0';
  const record = view.steps.at(-1);
  const share = record && estimateHarmedShare(view, record);
  if (share === undefined) return step.radiusPercent <= ZONE_PERCENT ? 'P1' : 'P2';
  if (share >= MIN_HARMED_SHARE.P0) return 'P0';
  return share >= MIN_HARMED_SHARE.P1 ? 'P1' : 'P2';
}

/** The weakness that a failed run shows. The same template failing under the same faults and arguments gives the same id. */
export function findingOf(view: RunView, step: PlannedStep, at: number): Finding {
  const { template, apps, code, reason } = view;
  const faults = faultTypes(step);
  const targets = step.targetIds.length;
  const experiment = describeExperiment(view.spec, view.step);
  // The template's own arguments still have the names that the plan resolved to addresses.
  const uses = view.spec.steps[view.step % view.spec.steps.length] ?? step.faults;
  const subjects = uses.map(formatFaultSubject).join(' and ');
  const [caller, service] = [findCallerName(view.spec, apps), apps.join(', ') || template];
  const how = code === 'not-recovered' ? 'does not recover from' : 'does not withstand';
  return {
    id: `finding-${digestOf([template, apps, experiment.faultDigest]).slice(0, 12)}`,
    state: 'open',
    priority: priorityOf(view, step),
    template,
    apps,
    faults,
    targets,
    dependency: uses.map(findDependency).find(Boolean) ?? (caller && step.radiusPercent === 100 ? service : undefined),
    experiment,
    title: `${caller ?? service} ${how} ${subjects} on ${counted(targets, nounOf(view))}${caller ? ` of ${service}` : ''}`,
    recommendation: recommend(view, step),
    openedAt: at,
    occurrences: 1,
    evidence: [
      {
        runId: view.id,
        at,
        code: code ?? '',
        reason: reason ?? '',
        targets,
        percent: step.radiusPercent,
        impact: view.impact ?? undefined,
      },
    ],
  };
}

const EVIDENCE_KEPT = 10;

/** While it is open, a finding keeps its worst priority and the advice that goes with it. */
export function joined(known: Finding, seen: Finding): Finding {
  const history = {
    id: known.id,
    experiment: seen.experiment,
    occurrences: known.occurrences + 1,
    evidence: [...seen.evidence, ...known.evidence].slice(0, EVIDENCE_KEPT),
  };
  if (known.state === 'closed') return { ...seen, ...history };
  const { openedAt, opsItemId } = known;
  const worst = known.priority < seen.priority ? known : seen;
  return { ...worst, ...history, openedAt, opsItemId, targets: Math.min(known.targets, seen.targets) };
}

export function isClosedBy(finding: Finding, view: RunView): boolean {
  const { experiment, targets } = finding;
  const covers = ({ targetIds }: PlannedStep, index: number): boolean =>
    experiment !== undefined &&
    targetIds.length >= targets &&
    isAtLeastAsSevere(describeExperiment(view.spec, index), experiment);
  return (
    view.verdict === 'passed' &&
    (view.endedAt ?? 0) >= (finding.evidence[0]?.at ?? 0) &&
    finding.apps.every((app) => view.apps.includes(app)) &&
    (view.plan?.steps.some(covers) ?? false)
  );
}
