import { mean } from 'simple-statistics';
import type { Samples } from '../checks/result.ts';
import { probesOwnHost } from '../run/duties.ts';
import { faultSpan } from '../run/evidence.ts';
import type { Plan, StepRecord } from '../run/run.ts';
import type { Guard, Template } from '../template/template.ts';
import { getHarmedShare, type Impact } from './impact.ts';
import { getGuardObservations } from './observation.ts';

const ERROR_RATE_NAME = /err|fail|fault|5xx/i;

export interface RunEvidence {
  spec: Template;
  plan: Plan | null;
  steps: StepRecord[];
  samples: Samples;
}

function sumImpacts([first, ...rest]: Impact[]): Impact | undefined {
  return rest.reduce(
    (sum, impact) =>
      sum && {
        source: sum.source,
        total: sum.total + impact.total,
        failed: sum.failed + impact.failed,
        slow: sum.slow + impact.slow,
        durationMs: sum.durationMs + impact.durationMs,
        maxLatencyMs: Math.max(sum.maxLatencyMs, impact.maxLatencyMs),
      },
    first,
  );
}

function getGuardImpacts({ guards }: Template, step: StepRecord): { guard: Guard; impact: Impact }[] {
  const span = faultSpan(step);
  return guards.flatMap((guard, index) => {
    const impact = sumImpacts(
      getGuardObservations(step, index).map(
        ({ probeCount, failedCount: failed, slowCount, stalledCount, maxLatencyMs }) => {
          const [total, slow] = [probeCount + stalledCount, slowCount + stalledCount];
          return { source: 'guards', total, failed, slow, durationMs: 0, maxLatencyMs };
        },
      ),
    );
    return span && impact?.total ? { guard, impact: { ...impact, durationMs: span.to - span.from } } : [];
  });
}

/** The traffic's impact, unless only a guard saw failures. Of several guards, the one that fared worst. */
export function getStepImpact(spec: Template, step: StepRecord): Impact | undefined {
  const impacts = getGuardImpacts(spec, step).map(({ impact }) => impact);
  const [worst] = impacts.sort((a, b) => getHarmedShare(b) - getHarmedShare(a));
  const traffic = step.trafficImpact;
  const isSeenOnlyByGuard = worst?.failed && traffic && getHarmedShare(traffic) === 0;
  return traffic?.total && !isSeenOnlyByGuard ? traffic : worst;
}

/** The impact of the step that failed, or else of all steps together. */
export function getRunImpact(spec: Template, steps: StepRecord[]): Impact | null {
  const impacts = steps.flatMap((step) => getStepImpact(spec, step) ?? []);
  const last = impacts.at(-1);
  const hasPassed = steps.at(-1)?.outcome?.verdict === 'passed';
  return (
    (last?.failed && !hasPassed ? last : sumImpacts(impacts.filter(({ source }) => source === last?.source))) ?? null
  );
}

/** The mean of each error rate over its breach. An error rate is a metric named so, with an upper limit under 1. */
function getBreachedErrorRates({ spec, samples }: RunEvidence, step: StepRecord): number[] {
  return step.checks.flatMap(({ index, breaches }) => {
    const check = spec.assertions[index];
    if (check?.kind !== 'threshold' || !check.operator.startsWith('<') || check.threshold >= 1) return [];
    const points = (samples[check.metric] ?? []).filter(([at]) =>
      breaches.some(({ from, to }) => from <= at && at < to),
    );
    const values = points.map(([, value]) => value);
    const isRate = ERROR_RATE_NAME.test(check.metric) && values.length > 0 && values.every((value) => value <= 1);
    return isRate ? mean(values) : [];
  });
}

/** The share of the service's requests that a step harmed. Undefined when no measurement of requests shows harm. */
export function estimateHarmedShare(run: RunEvidence, step: StepRecord): number | undefined {
  const radius = (run.plan?.steps[step.index]?.radiusPercent ?? 100) / 100;
  const hasGuardTripped = Object.values(step.hosts).some(({ ended }) => ended?.cause === 'guard');
  const trafficShare = step.trafficImpact ? getHarmedShare(step.trafficImpact, hasGuardTripped) : 0;
  // A guard trips after a few probes, so it is the coarsest of the three measurements.
  const guardShares = getGuardImpacts(run.spec, step).map(
    ({ guard, impact }) => getHarmedShare(impact) * (probesOwnHost(guard) ? radius : 1),
  );
  return trafficShare || Math.max(0, ...getBreachedErrorRates(run, step)) || Math.max(0, ...guardShares) || undefined;
}
