import type { Uses } from '../ports/services.ts';
import type { Template } from '../template/template.ts';
import { findBlindReason, getTimingToleranceMs } from './detectability.ts';
import { alarmOf, evaluate } from './evaluate.ts';
import { judgeMetric } from './judge-metric.ts';
import { type Observation, observe, viewOf } from './observe.ts';
import { followLapses } from './overrun.ts';
import { covering, graceMs } from './periods.ts';
import type { ArmedCheck, ArmedChecks, CheckResult, Judgement, Samples, Scope, Span } from './result.ts';
import { samplesOf } from './samples.ts';
import { metricsOf } from './sources.ts';
import { trafficDoubt, withTraffic } from './traffic.ts';
import { pollIntervalMs } from './watch.ts';

/** The assertions' last word on a fault, once the data that covers it is final or overdue. */
export async function judgeChecks(
  s: Uses<'metrics' | 'kubernetes'>,
  spec: Template,
  armed: ArmedChecks,
  scope: Scope,
  fault: Span,
): Promise<{ waitMs: number } | { results: CheckResult[]; samples: Samples }> {
  const checks = spec.assertions;
  const traffic = checks.length > 0 ? spec.metrics.filter((metric) => metric.traffic) : [];
  const needed = [...metricsOf(spec, checks), ...traffic];
  const finalAt = Math.max(0, ...needed.map((metric) => covering(fault, metric.periodMs).to + metric.lagMs));
  const overdueAt = finalAt + Math.max(0, ...needed.map(graceMs));
  const pollMs = pollIntervalMs(spec);
  const early = finalAt - s.clock.now();
  // An alarm keeps no past, so it is watched all through the wait.
  if (early > 0 && !checks.some((check) => check.kind === 'alarm')) return { waitMs: early };

  const spanFor = (periodMs: number): Span => covering(fault, periodMs);
  const seen = await observe(s, { metrics: spec.metrics, checks, scope, spanFor, leadIn: true });
  const idle = trafficDoubt(seen, fault);
  const results = armed.assertions.map((check, index): CheckResult => {
    const result = { index, ...judgeCheck(check, seen, fault, seen.now >= finalAt) };
    if (result.state === 'breached') return result;
    if (seen.now < finalAt && check.check.kind !== 'alarm') {
      return {
        ...result,
        state: 'unknown',
        code: 'no-data',
        reason: 'another check was breached before its data came',
      };
    }
    return { index, ...withTraffic(result, idle) };
  });

  const samples = samplesOf(seen, armed.assertions);
  if (results.some((result) => result.state === 'breached')) return { results, samples };
  const late = results.some((result) => result.code === 'no-data');
  const waitMs = Math.max(late ? overdueAt : finalAt, alarmsSettleAt(spec, seen, fault)) - seen.now;
  if (waitMs > 0) return { waitMs: Math.min(waitMs, pollMs) };
  const followed = await followLapses(s, spec, scope, fault, { assertions: armed.assertions, results, seen });
  if (!followed) return { waitMs: pollMs };
  // Last, because `checks-blind` lets another check carry a pass and so must not replace any other result.
  const judged = followed.map((result): CheckResult => {
    const check = armed.assertions[result.index] as ArmedCheck;
    const reason = result.state === 'held' && findBlindReason(spec, check, seen, fault);
    return reason ? { ...result, state: 'unknown', code: 'checks-blind', reason } : result;
  });
  return { results: judged, samples };
}

function judgeCheck(armed: ArmedCheck, seen: Observation, fault: Span, isFinal: boolean): Judgement {
  const { check } = armed;
  if (check.kind !== 'alarm' && isFinal) return judgeMetric(armed, viewOf(seen, check.metric), fault);
  const judgement = evaluate(armed, seen, fault.from);
  const alarm = check.kind === 'alarm' && alarmOf(seen, check.alarm);
  if (judgement.state !== 'held' || typeof alarm !== 'object' || alarm.state !== 'ALARM') return judgement;
  if (alarm.since > fault.from + (alarm.evaluationMs ?? 0) + getTimingToleranceMs(fault)) return judgement;
  const reason = `${judgement.reason}. The violation lasted the whole fault`;
  return { state: 'breached', code: 'breach', reason, breaches: judgement.blips, blips: [] };
}

/** An alarm may fire well after the fault that caused it, and must then be given its `for`. */
function alarmsSettleAt(spec: Template, seen: Observation, fault: Span): number {
  const times = spec.assertions.map((check) => {
    const alarm = check.kind === 'alarm' && alarmOf(seen, check.alarm);
    if (!alarm || typeof alarm === 'string') return 0;
    return fault.to + alarm.lagMs + (alarm.state === 'ALARM' ? check.forMs : 0);
  });
  return Math.max(0, ...times);
}
