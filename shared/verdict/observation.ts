import type { CheckResult } from '../checks/result.ts';
import { canHarm } from '../faults/catalogue.ts';
import type { GuardObservation } from '../protocol/guard-observation.ts';
import { chooseTracedRequest, getProbeTimeoutMs, isHealthCheckUrl } from '../protocol/probes.ts';
import type { Effect } from '../protocol/report.ts';
import { probesOwnHost } from '../run/duties.ts';
import { counted, inconclusive } from '../run/outcomes.ts';
import type { Outcome, PlannedStep, StepRecord } from '../run/run.ts';
import type { FaultUse, Guard, Template } from '../template/template.ts';
import { formatRequest } from '../traffic/experiment/request-spec.ts';
import { formatDuration } from '../units/duration.ts';
import { getFaultedHosts } from './exposure.ts';
import { CLIENT_URL_REMEDY, findPathProblem } from './request-path.ts';

/** With fewer requests expected to meet a partial fault, more than 1 run in 30 would have none that did. */
const MIN_EXPECTED_REQUESTS = 3.5;
const MAX_SCATTERED_FAILURE_SHARE = 0.05;
/** Under any other fault the kernel still completes a handshake for a server that serves nothing. */
const FAULTS_THAT_BREAK_CONNECT = /^(network-|ec2-|process-kill$|service-stop$|container-kill$|pod-|node-drain$)/;

interface StepEvidence {
  spec: Template;
  planned: PlannedStep;
  step: StepRecord;
}

export function getGuardObservations(step: StepRecord, guardIndex: number): GuardObservation[] {
  return Object.values(step.hosts).flatMap(({ guards = [] }) => guards.filter(({ index }) => index === guardIndex));
}

function getEffects(step: StepRecord, faultIndex: number): Effect[] {
  return getFaultedHosts(step).flatMap(([, host]) => host.effects?.[faultIndex] ?? []);
}

/** Without a URL's credentials or query, which may be secret. */
function formatDestination(guard: Guard): string {
  return guard.kind === 'tcp' ? `${guard.host}:${guard.port}` : guard.url.replace(/(?<=\/\/)[^/]*@|\?.*/g, '');
}

function findTimingProblem(guard: Guard, observations: GuardObservation[], durationMs: number): string | undefined {
  const timeoutMs = getProbeTimeoutMs(guard);
  const isTooSlowToTrip = guard.failures * guard.everyMs + timeoutMs > durationMs;
  const pendingMs = Math.max(...observations.map(({ longestPendingMs }) => longestPendingMs));
  if (isTooSlowToTrip && pendingMs > durationMs / 2) {
    const wait = `had a probe with no response for ${formatDuration(pendingMs)}`;
    return `${wait}, and the fault ended before the guard could trip. Shorten "timeout" (${formatDuration(timeoutMs)}) or "every", or lengthen the fault`;
  }
  const probeCount = Math.max(...observations.map((observation) => observation.probeCount));
  if (probeCount >= guard.failures) return undefined;
  return `completed ${counted(probeCount, 'probe')} during the fault, and trips only after ${guard.failures}. Shorten "every" or lengthen the fault`;
}

function findGuardPathProblem(
  { spec, planned, step }: StepEvidence,
  guard: Guard,
  observations: GuardObservation[],
  fault: FaultUse,
): string | undefined {
  const index = planned.faults.indexOf(fault);
  const effects = getEffects(step, index);
  if (guard.kind === 'tcp' && !FAULTS_THAT_BREAK_CONNECT.test(fault.type)) {
    return `only opens a connection, which succeeds under ${fault.type} even if no request does. ${CLIENT_URL_REMEDY}`;
  }
  return findPathProblem(spec, fault, {
    effects,
    hasOtherReplicas: planned.radiusPercent < 100,
    url: formatDestination(guard),
    isHealthCheck: guard.kind === 'tcp' || isHealthCheckUrl(guard.url),
    paths: observations.map(({ paths }) => paths[index]),
    measuredPaths: guard.kind === 'http' ? effects.map(({ probePath }) => probePath) : [],
    isLatencyRaised: planned.faults.length === 1 && observations.some(({ isLatencyRaised }) => isLatencyRaised),
    maxDelayMs: Math.max(...observations.map(({ maxDelayMs }) => maxDelayMs)),
  });
}

/** A fault on a share of the requests, or of the replicas, can pass between a guard's probes. */
function findSamplingProblem(
  observations: GuardObservation[],
  [effect]: Effect[],
  replicaShare: number,
): string | undefined {
  const { requestedShare = 1 } = effect?.exposure ?? {};
  const sum = (key: 'probeCount' | 'failedCount'): number => observations.reduce((total, item) => total + item[key], 0);
  const [probeCount, failedCount] = [sum('probeCount'), sum('failedCount')];
  // A single longer streak is an outage that "failures" tolerates. Scattered failures are samples of an error rate.
  const areScattered = observations.some((item) => item.streakCount > 1 || item.failedCount === 1);
  if (areScattered && (requestedShare < 1 || failedCount >= MAX_SCATTERED_FAILURE_SHARE * probeCount)) {
    const failures = `failed ${failedCount} of ${counted(probeCount, 'probe')}, too few to trip`;
    return `${failures}, so as many requests may have failed. Lengthen the fault, or add traffic.requests`;
  }
  const shortage = findSampleShortage(probeCount, effect, replicaShare);
  return shortage && `${shortage}. Shorten "every", lengthen the fault or add traffic.requests`;
}

function findSampleShortage(
  requestCount: number,
  effect: Effect | undefined,
  replicaShare: number,
): string | undefined {
  const { requestedShare = 1, unit } = effect?.exposure ?? {};
  // One request is several packets.
  const share = replicaShare * (unit === 'packets' ? 1 : requestedShare);
  if (share === 1 || share * requestCount >= MIN_EXPECTED_REQUESTS) return undefined;
  const percent = `${Number((100 * share).toPrecision(3))}%`;
  return `was sent ${counted(requestCount, 'time')}, too few for a fault that ${percent} of requests can meet`;
}

/** Why this guard is no evidence about one of the step's faults, if it is none. */
function explainBlindGuard(
  { spec, planned, step }: StepEvidence,
  guardIndex: number,
  index: number,
): string | undefined {
  const [guard, fault] = [spec.guards[guardIndex], planned.faults[index]];
  if (!guard || !fault) throw new Error(`Step ${step.index} has no guard ${guardIndex} or no fault ${index}`);
  const observations = getGuardObservations(step, guardIndex);
  const effects = getEffects(step, index);
  const problem =
    observations.length === 0
      ? 'has no results, because the host that ran it sent none. Add an assertion or traffic.requests'
      : (findTimingProblem(guard, observations, fault.durationMs) ??
        findGuardPathProblem({ spec, planned, step }, guard, observations, fault) ??
        findSamplingProblem(observations, effects, probesOwnHost(guard) ? 1 : planned.radiusPercent / 100));
  return problem && `The guard ${formatDestination(guard)} ${problem}`;
}

function explainBlindTraffic({ spec, planned, step }: StepEvidence, index: number): string | undefined {
  const [request, fault, impact] = [chooseTracedRequest(spec.traffic), planned.faults[index], step.trafficImpact];
  if (!request || !fault || !impact) return undefined;
  const effects = getEffects(step, index);
  const problem = findPathProblem(spec, fault, {
    effects,
    hasOtherReplicas: planned.radiusPercent < 100,
    url: request.url,
    isHealthCheck: isHealthCheckUrl(request.url),
    paths: Object.values(step.hosts).map(({ trafficPaths }) => trafficPaths?.[index]),
    measuredPaths: effects.map(({ trafficPath }) => trafficPath),
    isLatencyRaised: planned.faults.length === 1 && impact.slow > impact.total / 2,
    maxDelayMs: impact.maxLatencyMs - (impact.usualLatencyMs ?? 0),
  });
  const shortage = findSampleShortage(impact.total, effects[0], planned.radiusPercent / 100);
  const explanation = problem ?? (shortage && `${shortage}. Raise traffic.rate, or lengthen the fault`);
  return explanation && `The generated request ${formatRequest(request)} ${explanation}`;
}

/** Why an assertion is no evidence about one of the step's faults, if it is none. */
function explainBlindAssertion(evidence: StepEvidence, result: CheckResult, index: number): string | undefined {
  const { spec, planned, step } = evidence;
  if (result.state !== 'held') return result.reason;
  const check = spec.assertions[result.index];
  if (!spec.traffic || !check || check.kind === 'alarm') return undefined;
  if (spec.metrics.find(({ name }) => name === check.metric)?.source.kind !== 'replay') return undefined;
  const { timeoutMs } = spec.traffic;
  const maxLatencyMs = step.trafficImpact?.maxLatencyMs ?? 0;
  const isTooSlowToBreach = check.metric.endsWith('-rate') && timeoutMs + check.forMs > planned.durationMs;
  if (!isTooSlowToBreach || maxLatencyMs <= planned.durationMs / 2) return explainBlindTraffic(evidence, index);
  const wait = `Requests waited up to ${formatDuration(Math.round(maxLatencyMs))}`;
  return `${wait}, and the fault ended before ${check.metric} could be breached. Shorten traffic.timeout (${formatDuration(timeoutMs)}), or lengthen the fault`;
}

/** Observation: for each fault of the step, could at least one check have seen harm? */
export function findBlindChecks(spec: Template, planned: PlannedStep, step: StepRecord): Outcome | undefined {
  const evidence = { spec, planned, step };
  for (const [index, { type }] of planned.faults.entries()) {
    if (spec.mode === 'observe' || !canHarm(type)) continue;
    const guardProblems = spec.guards.map((_, guardIndex) => explainBlindGuard(evidence, guardIndex, index));
    const assertionProblems = step.checks.map((result) => explainBlindAssertion(evidence, result, index));
    const problems = [...guardProblems, ...assertionProblems];
    if (problems.includes(undefined)) continue;
    const reason =
      problems[0] ?? 'post-verify looks only after the fault. Add a guard, an assertion or traffic.requests';
    return inconclusive('checks-blind', `No check could have seen harm. ${reason}`);
  }
  return undefined;
}
