import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import pLimit from 'p-limit';
import type { Metrics, Reading } from '../ports/metrics.ts';
import type { AwsSettings } from './api-client.ts';
import { clientConfig } from './client.ts';
import { readAlarms, readCloudWatch } from './cloudwatch.ts';
import { readPrometheus } from './prometheus.ts';

/** A metric that is read for each host takes one query a host. */
const MAX_PROMETHEUS_QUERIES = 16;

export function awsMetrics(settings: AwsSettings = {}): Metrics {
  const client = new CloudWatchClient({ ...clientConfig({ maxAttempts: 3 }), ...settings });
  const limit = pLimit(MAX_PROMETHEUS_QUERIES);
  return {
    async read(metrics, from, to): Promise<Reading[]> {
      const stored = metrics.filter(({ source }) => source.kind !== 'promql');
      const fromCloudWatch = readCloudWatch(client, stored, from, to);
      return Promise.all(
        metrics.map(async (metric) => {
          const { source } = metric;
          if (source.kind !== 'promql') return (await fromCloudWatch)[stored.indexOf(metric)] as Reading;
          return limit(readPrometheus, { ...metric, source }, { from, to }, client.config.credentials);
        }),
      );
    },
    alarms: (names) => readAlarms(client, names),
  };
}
