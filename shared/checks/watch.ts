import type { Uses } from '../ports/services.ts';
import type { Outcome } from '../run/run.ts';
import type { Metric, Template } from '../template/template.ts';
import { formatDuration } from '../units/duration.ts';
import { alarmOf, evaluate, unreadable } from './evaluate.ts';
import { type Observation, observe, viewOf } from './observe.ts';
import { covering, graceMs } from './periods.ts';
import type { ArmedCheck, ArmedChecks, CheckResult, Samples, Scope } from './result.ts';
import { samplesOf } from './samples.ts';
import { isPerHost, metricsOf, stepDurations } from './sources.ts';
import { tracksOf } from './tracks.ts';

const FASTEST_POLL_MS = 500;
/** Kubernetes keeps no past, so a lapse between two looks goes unseen. */
const READINESS_POLL_MS = 1000;
const SLOWEST_POLL_MS = 15_000;

/** Four looks a period. Alarms have none that we know beforehand, so they get ten looks a fault. */
export function pollIntervalMs(spec: Template): number {
  const alarms = [...spec.assertions, ...spec.rollback.postVerify].filter((check) => check.kind === 'alarm');
  const paces = [
    ...spec.metrics.map((metric) => metric.periodMs / 4),
    ...(alarms.length > 0 ? stepDurations(spec).map((ms) => ms / 10) : []),
    ...alarms.flatMap(({ ready }) => (ready ? [READINESS_POLL_MS] : [])),
    ...alarms.flatMap(({ forMs }) => (forMs > 0 ? [forMs / 2] : [])),
  ];
  return Math.round(Math.max(FASTEST_POLL_MS, Math.min(SLOWEST_POLL_MS, ...paces)));
}

/** Every read is billed, so a metric that is only listed is polled only when that takes one query. */
function polledMetrics(spec: Template): Metric[] {
  return [...metricsOf(spec, spec.assertions), ...spec.metrics.filter((metric) => !isPerHost(metric))];
}

/** The circuit breaker: one look at every assertion since the fault began. */
export async function watchChecks(
  s: Uses<'metrics' | 'kubernetes'>,
  spec: Template,
  armed: ArmedChecks,
  scope: Scope,
  faultFrom: number,
): Promise<{ results: CheckResult[]; samples: Samples; stop?: Outcome }> {
  const seen = await observe(s, {
    metrics: polledMetrics(spec),
    checks: spec.assertions,
    scope,
    leadIn: true,
    spanFor: (periodMs) => covering({ from: faultFrom, to: s.clock.now() }, periodMs),
  });
  const results = armed.assertions.map((check, index): CheckResult => {
    const result = { index, ...evaluate(check, seen, faultFrom) };
    const lost = result.state === 'breached' ? undefined : lostSight(check, seen);
    return lost ? { ...result, state: 'unknown', code: 'lost-sight', reason: lost } : result;
  });
  const samples = samplesOf(seen, armed.assertions);
  const breach = results.find((result) => result.state === 'breached');
  if (breach) return { results, samples, stop: { verdict: 'failed', code: 'breach', reason: breach.reason } };
  const lost = results.find((result) => result.code === 'lost-sight');
  if (lost) return { results, samples, stop: { verdict: 'inconclusive', code: 'lost-sight', reason: lost.reason } };
  return { results, samples };
}

function lostSight(armed: ArmedCheck, seen: Observation): string | undefined {
  const { check } = armed;
  if (check.kind === 'alarm') {
    const alarm = alarmOf(seen, check.alarm);
    return typeof alarm === 'string' ? alarm : undefined;
  }
  const view = viewOf(seen, check.metric);
  const reason = unreadable(armed, view);
  if (reason) return reason;
  for (const { label, marks } of tracksOf(armed, view)) {
    const last = marks.at(-1);
    const silentMs = view.span.to - (last ? last.at + view.metric.periodMs : view.span.from);
    if (silentMs >= graceMs(view.metric)) return `${label} has had no data for ${formatDuration(silentMs)}`;
  }
  return undefined;
}
