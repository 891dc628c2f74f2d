import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import type { Gauges } from '../ports/outbox.ts';
import { GAUGE_NAMESPACE } from '../stack/settings.ts';

/** CloudWatch makes metrics of these log lines, so recording one needs no call and no permission. */
export function embeddedGauges(deployment: string): Gauges {
  const metrics = new Metrics({ namespace: GAUGE_NAMESPACE, serviceName: deployment, singleMetric: true });
  return { record: (name, value) => void metrics.addMetric(name, MetricUnit.Count, value) };
}
