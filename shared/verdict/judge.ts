import { isConfirmed } from '../run/evidence.ts';
import { aborted, counted, errored, failed, inconclusive, passed, refused, someOf } from '../run/outcomes.ts';
import type { HostEvidence, Outcome, PlannedStep, Run, StepRecord } from '../run/run.ts';
import type { Template } from '../template/template.ts';
import { formatDuration } from '../units/duration.ts';
import { attributeFailure, findLowExposure } from './exposure.ts';
import { formatImpact } from './impact.ts';
import { findBlindChecks } from './observation.ts';

/** A tombstone and a host's own timer can race at the very end of a fault. */
const MIN_DURATION_SHARE = 0.95;
/** Fewer can be requests that were in flight at the moment of a crash. */
const MIN_FAILED_REQUESTS = 3;

function firstHost(
  step: StepRecord,
  judge: (host: HostEvidence, id: string) => Outcome | false | undefined,
): Outcome | undefined {
  return Object.entries(step.hosts)
    .map(([id, host]) => judge(host, id))
    .find((outcome): outcome is Outcome => Boolean(outcome));
}

export function injectedAnywhere(step: StepRecord): boolean {
  return Object.values(step.hosts).some(({ injectedAt }) => injectedAt !== undefined);
}

/** False only when every host is known to be untouched. */
export function mayHaveInjected(step: StepRecord): boolean {
  return injectedAnywhere(step) || Object.values(step.hosts).some(({ cleanup }) => cleanup?.state !== 'untouched');
}

/** "Refused" promises that nothing was injected, in this step or an earlier one. */
function breaksRefusal(outcome: Outcome | undefined, step: StepRecord | undefined): boolean {
  return outcome?.verdict === 'refused' && step !== undefined && (step.index > 0 || mayHaveInjected(step));
}

/** A weakness that the step found while its fault was on. */
export function breachOf(step: StepRecord): Outcome | undefined {
  if (!injectedAnywhere(step)) return undefined;
  const check = step.checks.find(({ state }) => state === 'breached');
  const cut = step.cut?.verdict === 'failed' ? step.cut : undefined;
  return (
    // The breaker saw only the start of the breach; the check has since been judged on all of it.
    (cut && { ...cut, reason: check?.reason ?? cut.reason }) ??
    firstHost(
      step,
      ({ ended }, id) => ended?.cause === 'guard' && failed('guard-tripped', `On ${id}: ${ended.detail}`),
    ) ??
    (check && failed('breach', check.reason))
  );
}

/** Errors that are too scattered or too brief for `for` can still add up to more than the default check's threshold. */
function findExcessFailures(
  { assertions }: Template,
  { trafficImpact: impact, hosts }: StepRecord,
): Outcome | undefined {
  const check = assertions.find((assertion) => assertion.kind === 'threshold' && assertion.limitsTotal);
  if (check?.kind !== 'threshold' || !impact) return undefined;
  // Under a fault that picks requests at random, each failure is a sample of the error rate.
  const effects = Object.values(hosts).flatMap((host) => host.effects ?? []);
  const minCount = effects.some(({ exposure }) => (exposure?.requestedShare ?? 1) < 1) ? 1 : MIN_FAILED_REQUESTS;
  if (impact.failed < Math.max(minCount, check.threshold * impact.total)) return undefined;
  return failed('breach', `${formatImpact(impact)}, and under ${100 * check.threshold}% may fail`);
}

/** Why the step did not run as planned, for reasons that say nothing about the service. */
export function mishapOf(step: StepRecord): Outcome | undefined {
  const mishap =
    firstHost(step, (host, id) => host.refused && refused(host.refused.code, `${id}: ${host.refused.reason}`)) ??
    firstHost(step, ({ ended }, id) => {
      if (ended?.cause === 'error') return errored('inject-failed', `${id}: ${ended.detail}`);
      if (ended?.cause === 'lease-lost')
        return aborted('lease-lost', `${id} lost sight of the lease and undid the fault`);
      return ended?.cause === 'guard' && !injectedAnywhere(step) && refused('guard-failing', `${id}: ${ended.detail}`);
    }) ??
    (step.cut?.verdict === 'failed' ? undefined : step.cut);
  return mishap && breaksRefusal(mishap, step) ? { ...mishap, verdict: 'inconclusive' } : mishap;
}

function missingProof(spec: Template, planned: PlannedStep, step: StepRecord): Outcome | undefined {
  const hosts = Object.entries(step.hosts);
  const unconfirmed = hosts.filter(([, host]) => !isConfirmed(host)).map(([id]) => id);
  if (unconfirmed.length > 0) return inconclusive('cleanup-unconfirmed', `Not confirmed clean: ${someOf(unconfirmed)}`);
  if (hosts.every(([, { ended }]) => !ended)) {
    return inconclusive('fault-ended-early', 'No host reported the end of its fault, so its length is unknown');
  }
  return firstHost(step, ({ injectedAt, ended, effects = [], cleanup, recovery, watcher, api }, id) => {
    if (injectedAt === undefined) return inconclusive('no-effect', `${id} never reported that it had injected`);
    const unproven = effects.find(({ proven }) => !proven);
    if (unproven) {
      const remedy = unproven.exposure?.remedy;
      return inconclusive(
        'no-effect',
        `${unproven.fault} on ${id}: asked for ${unproven.asked}, measured ${unproven.measured}${remedy ? `. ${remedy}` : ''}`,
      );
    }
    if (spec.mode === 'inject' && !watcher && effects.length < planned.faults.length) {
      return inconclusive('no-effect', `${id} sent no proof of effect`);
    }
    if (api && ended && !recovery) return inconclusive('no-data', `Squall could not see whether ${id} had recovered`);
    // A target that was replaced in mid-fault is the service healing itself: the checks decide.
    if (cleanup?.state === 'gone') return undefined;
    if (!ended)
      return inconclusive('fault-ended-early', `The agent on ${id} went silent, and the fault was undone for it`);
    if (ended.cause !== 'duration' && ended.exposureMs < MIN_DURATION_SHARE * planned.durationMs) {
      const lasted = `${formatDuration(ended.exposureMs)} of ${formatDuration(planned.durationMs)}`;
      return inconclusive('fault-ended-early', `The fault on ${id} lasted ${lasted}. ${ended.detail}`.trim());
    }
    return !recovery && inconclusive('host-silent', `${id} never said whether it had recovered`);
  });
}

function unrecoveredHost(step: StepRecord): Outcome | undefined {
  return firstHost(
    step,
    ({ recovery, injectedAt }, id) =>
      injectedAt !== undefined &&
      recovery?.recovered === false &&
      failed('not-recovered', `${id} had not recovered after ${formatDuration(recovery.afterMs)}: ${recovery.detail}`),
  );
}

/** Observing injects nothing, so it can neither pass nor find a weakness. */
export function asObserved(spec: Template, outcome: Outcome): Outcome {
  if (spec.mode === 'inject') return outcome;
  if (outcome.verdict === 'failed') {
    return inconclusive('check-would-fail', `With no fault at all, a check failed: ${outcome.reason}`);
  }
  return outcome.verdict === 'passed'
    ? inconclusive('observed', 'Nothing was injected. Every check had data and held, so the template is ready')
    : outcome;
}

/** `recovery` is what the metrics said after the revert, when that was not "recovered". Unknown is never a pass. */
export function judgeStep(spec: Template, planned: PlannedStep, step: StepRecord, recovery?: Outcome): Outcome {
  const unrecovered = unrecoveredHost(step) ?? (recovery?.verdict === 'failed' ? recovery : undefined);
  const breach = breachOf(step) ?? (mishapOf(step) ? undefined : findExcessFailures(spec, step));
  const unknown = step.checks.find(({ state, code }) => state === 'unknown' && code !== 'checks-blind');
  const unjudged = step.judgedAt === undefined;
  const checkCount = spec.assertions.length + spec.guards.length + spec.rollback.postVerify.length;
  const noun = Object.values(step.hosts).some(({ pod }) => pod) ? 'pod' : 'host';
  const faults = planned.faults.map(({ type }) => type).join(' and ');
  const outcome =
    (breach && unrecovered ? { ...unrecovered, reason: `${breach.reason}. Then: ${unrecovered.reason}` } : breach) ??
    mishapOf(step) ??
    unrecovered ??
    missingProof(spec, planned, step) ??
    findLowExposure(step) ??
    (unknown && inconclusive(unknown.code ?? 'no-data', unknown.reason)) ??
    (unjudged ? inconclusive('no-data', 'The checks were never judged over the whole fault') : recovery) ??
    (checkCount === 0
      ? inconclusive('no-check', 'The fault took effect and is gone, but there is no check to judge the service by')
      : findBlindChecks(spec, planned, step)) ??
    passed(
      'held',
      `Every check held under ${faults} on ${counted(planned.targetIds.length, noun)}, and the service recovered`,
    );
  return asObserved(spec, attributeFailure(step, outcome));
}

/** A weakness that was found stands, even when someone stopped the run before its step was judged. */
export function judgeRun(run: Run, stop: Outcome, last?: StepRecord): Outcome {
  const found = last && (last.outcome ?? breachOf(last));
  if (last && found?.verdict === 'failed') return asObserved(run.spec, attributeFailure(last, found));
  const { verdict, code } = stop;
  const types = [...new Set(run.spec.steps.flat().map(({ type }) => type))];
  const hasPassedSeveralSteps = verdict === 'passed' && run.spec.steps.length > 1;
  const reason = hasPassedSeveralSteps
    ? `Every check held in all ${run.step + 1} steps, under ${types.join(', ')}, and the service recovered`
    : stop.reason;
  return { verdict: breaksRefusal(stop, last) ? 'aborted' : verdict, code, reason };
}
