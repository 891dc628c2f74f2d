import { faultSpan } from '../run/evidence.ts';
import type { Measures, Plan, StepRecord, Verdict } from '../run/run.ts';
import type { Template } from '../template/template.ts';
import { estimateHarmedShare, type RunEvidence } from './severity.ts';

/** Every failed run scores below this, and every passed one at least this. */
export const PASS_MARK = 70;

function held(step?: StepRecord): boolean {
  return step?.outcome?.verdict === 'passed';
}

function safeRadius(plan: Plan, steps: StepRecord[]): Measures['safeRadius'] {
  const firstUnheld = plan.steps.find((_, index) => !held(steps[index]));
  // A width is safe only when every fault held at it.
  const widest = plan.steps.findLast(({ targetIds }) => targetIds.length < (firstUnheld?.targetIds.length ?? Infinity));
  return widest ? { targets: widest.targetIds.length, percent: widest.radiusPercent } : null;
}

function timeToDetect(step: StepRecord): number | undefined {
  const trips = Object.values(step.hosts).flatMap(({ ended }) => (ended?.cause === 'guard' ? ended.at : []));
  const seenAt = Math.min(...trips, step.detectedAt ?? Infinity);
  const span = faultSpan(step);
  return span && seenAt < Infinity ? Math.max(0, seenAt - span.from) : undefined;
}

function timeToRecover(step: StepRecord): number | undefined {
  const span = faultSpan(step);
  return span && step.recoveredAt !== undefined ? Math.max(0, step.recoveredAt - span.to) : undefined;
}

function scorePassedRun(run: RunEvidence, recoverMs: number): number {
  const results = run.steps.flatMap(({ checks }) => checks);
  const calm = results.length === 0 ? 1 : results.filter(({ blips }) => blips.length === 0).length / results.length;
  const served = 1 - Math.max(0, ...run.steps.map((step) => estimateHarmedShare(run, step) ?? 0));
  const quick = 1 - Math.min(1, recoverMs / run.spec.rollback.recoverWithinMs);
  return Math.round(PASS_MARK + ((100 - PASS_MARK) * served * (calm + quick)) / 2);
}

/** The guards count as one check. */
function getHeldCheckShare({ assertions, guards }: Template, step: StepRecord): number {
  const hasTripped = Object.values(step.hosts).some(({ ended }) => ended?.cause === 'guard');
  const breachedCount = step.checks.filter(({ state }) => state === 'breached').length + Number(hasTripped);
  const checkCount = assertions.length + Math.min(1, guards.length);
  return checkCount === 0 ? 1 : Math.max(0, 1 - breachedCount / checkCount);
}

/** The step that failed earns part of a step, so failing sooner or harming more requests never scores higher. */
function scoreFailedRun(run: RunEvidence): number {
  const last = run.steps.at(-1);
  if (!run.plan || !last) return 0;
  // A step without exposure is of format 1, and keeps the score that its audit record has.
  const hasExposure = Object.values(last.hosts).some(({ effects }) => effects?.some(({ exposure }) => exposure));
  const harmedShare = hasExposure ? estimateHarmedShare(run, last) : undefined;
  const hasRecovered = last.recoveredAt !== undefined;
  const credit =
    harmedShare === undefined
      ? (getHeldCheckShare(run.spec, last) + Number(hasRecovered)) / 2
      : (1 - harmedShare) * (hasRecovered ? 1 : 0.5);
  const heldStepCount = run.steps.filter(held).length;
  return Math.min(PASS_MARK - 1, Math.floor((PASS_MARK * (heldStepCount + credit)) / run.plan.steps.length));
}

export function measure(run: RunEvidence, verdict: Verdict): Measures {
  const { plan, steps } = run;
  const recoveries = steps.map(timeToRecover);
  const recovered = recoveries.length > 0 && recoveries.every((ms) => ms !== undefined);
  const timeToRecoverMs = recovered ? Math.max(...recoveries) : null;
  const scores: Partial<Record<Verdict, () => number>> = {
    passed: () => scorePassedRun(run, timeToRecoverMs ?? Infinity),
    failed: () => scoreFailedRun(run),
  };
  return {
    safeRadius: plan && safeRadius(plan, steps),
    timeToDetectMs: steps.map(timeToDetect).find((ms) => ms !== undefined) ?? null,
    timeToRecoverMs,
    score: scores[verdict]?.() ?? null,
  };
}
