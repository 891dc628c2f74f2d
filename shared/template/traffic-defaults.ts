import { stepDurations } from '../checks/sources.ts';
import { ERROR_RATE_METRIC, MATCH_RATE_METRIC, replayMetrics } from '../traffic/experiment/metrics.ts';
import type { GeneratedTraffic } from '../traffic/experiment/protocol.ts';
import { SECOND } from '../units/duration.ts';
import type { Metric, Template } from './template.ts';

const MAX_ERROR_RATE = 0.01;
const VIOLATION_MS = 2 * SECOND;
const MIN_WARM_UP_MS = 2 * SECOND;
/** A `baseline` check has no history of a `traffic-` metric, so the warm-up must also show that metric's noise. */
const TRAFFIC_BASELINE_PERIODS = 20;
const EXTERNAL_BASELINE_PERIODS = 3;

/** Adds `traffic-error-rate < 0.01` to `template`, unless an assertion already limits failed requests. */
export function addDefaultAssertion(template: Template, traffic: GeneratedTraffic): void {
  const metricNames = template.assertions.flatMap((check) => (check.kind === 'alarm' ? [] : check.metric));
  if (metricNames.includes(ERROR_RATE_METRIC) || metricNames.includes(MATCH_RATE_METRIC)) return;
  template.assertions.push({
    kind: 'threshold',
    metric: ERROR_RATE_METRIC,
    operator: '<',
    threshold: MAX_ERROR_RATE,
    limitsTotal: true,
    forMs: Math.min(VIOLATION_MS, ...stepDurations(template)),
  });
  template.metrics = [
    ...template.metrics.filter(({ name }) => name !== ERROR_RATE_METRIC),
    replayMetrics(traffic)[ERROR_RATE_METRIC] as Metric,
  ];
}

/** The shortest warm-up that sends every request once and gives each `baseline` check its points. */
export function getDefaultBaselineMs(template: Template, { requests, rate }: GeneratedTraffic): number {
  const durationsMs = [...template.assertions, ...template.rollback.postVerify].map((check) => {
    const metric = check.kind === 'baseline' && template.metrics.find(({ name }) => name === check.metric);
    if (!metric) return 0;
    return metric.periodMs * (metric.source.kind === 'replay' ? TRAFFIC_BASELINE_PERIODS : EXTERNAL_BASELINE_PERIODS);
  });
  return Math.max(MIN_WARM_UP_MS, Math.ceil(requests.length / rate) * SECOND, ...durationsMs);
}
