import type { Target } from '../targets/target.ts';
import type { Check, Metric, Template } from '../template/template.ts';

const HOST_FIELD = /\$\{target\.(id|address)\}/g;

export function isPerHost(metric: Metric): boolean {
  return JSON.stringify(metric.source).search(HOST_FIELD) >= 0;
}

export function forHost(metric: Metric, host: Target): Metric {
  // Metrics know a pod by its name alone.
  const fields = { id: host.pod?.name ?? host.id, address: host.address };
  const source = JSON.parse(JSON.stringify(metric.source), (_key, value: unknown) =>
    typeof value === 'string' ? value.replace(HOST_FIELD, (_all, field: 'id' | 'address') => fields[field]) : value,
  );
  return { ...metric, source };
}

export function metricNamed(spec: Template, name: string): Metric {
  const metric = spec.metrics.find((candidate) => candidate.name === name);
  if (!metric) throw new Error(`Template ${spec.id} checks the metric ${name}, which it does not define`);
  return metric;
}

/** The metrics that the checks name, each once. */
export function metricsOf(spec: Template, checks: Check[]): Metric[] {
  const names = checks.flatMap((check) => (check.kind === 'alarm' ? [] : [check.metric]));
  return [...new Set(names)].map((name) => metricNamed(spec, name));
}

/** The plain statistic that a metric reads; maths and queries have none. */
export function statOf(metric: Metric): string | undefined {
  return metric.source.kind === 'cloudwatch' ? metric.source.stat : undefined;
}

/** Whether a period's value is the total of its parts. */
export function addsUp(metric: Metric): boolean {
  return statOf(metric) === 'Sum' || statOf(metric) === 'SampleCount';
}

export function stepDurations(spec: Template): number[] {
  return spec.steps.map((faults) => Math.max(...faults.map((fault) => fault.durationMs)));
}
