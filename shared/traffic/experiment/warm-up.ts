import { metricsOf } from '../../checks/sources.ts';
import { refused } from '../../run/outcomes.ts';
import type { Outcome } from '../../run/run.ts';
import type { Template } from '../../template/template.ts';
import { ERROR_RATE_METRIC, MATCH_RATE_METRIC } from './metrics.ts';
import { isGenerated, type ReplayStatus } from './protocol.ts';

/** The time from the first request until the checks have their data. No history substitutes for a baseline under traffic. */
export function getWarmUpMs(spec: Template): number {
  if (!isGenerated(spec.traffic)) {
    return spec.baselineMs + Math.max(0, ...spec.metrics.map(({ lagMs, periodMs }) => lagMs + periodMs));
  }
  // Only a `baseline` check needs points from under the traffic. The baseline task waits for any other check's data.
  const baselineChecks = [...spec.assertions, ...spec.rollback.postVerify].filter(({ kind }) => kind === 'baseline');
  const lagsMs = [
    ...metricsOf(spec, baselineChecks).map(({ lagMs, periodMs }) => lagMs + periodMs),
    ...spec.metrics.filter(({ source }) => source.kind === 'replay').map(({ lagMs }) => lagMs),
  ];
  return spec.baselineMs + Math.max(0, ...lagsMs);
}

function getErrorRateLimit({ assertions }: Template): number {
  const limits = assertions.flatMap((check) => {
    if (check.kind !== 'threshold') return [];
    const isUpperLimit = check.operator.startsWith('<');
    if (check.metric === ERROR_RATE_METRIC && isUpperLimit) return check.threshold;
    return check.metric === MATCH_RATE_METRIC && !isUpperLimit ? 1 - check.threshold : [];
  });
  return Math.min(1, ...limits);
}

/** Refuses a run whose generated requests fail at the template's limit with no fault, which the fault would be blamed for. */
export function findWarmUpRefusal(spec: Template, status: ReplayStatus | undefined): Outcome | undefined {
  if (!status?.differed || status.differed / status.sent < getErrorRateLimit(spec)) return undefined;
  const failures = status.differing.map(({ request, error }) => `${request}: ${error}`).join('; ');
  return refused('unhealthy', `Before any fault, ${status.differed} of ${status.sent} requests failed. ${failures}`);
}
