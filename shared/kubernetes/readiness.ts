import type { Alarm } from '../ports/metrics.ts';
import type { Uses } from '../ports/services.ts';
import { update } from '../store/update.ts';
import type { Readiness } from '../template/template.ts';

/** Kubelet tells the API server, and a controller then counts. */
const STATUS_LAG_MS = 2000;

/** Names the check among a run's alarms. No CloudWatch alarm's name can hold a line break. */
export function readinessKey({ cluster, namespace, workload, atLeast }: Readiness): string {
  return `${cluster}/${namespace}/${workload}\n${JSON.stringify(atLeast)}`;
}

export function readinessWords({ workload, atLeast }: Readiness): string {
  if ('pods' in atLeast) return `${workload} has at least ${atLeast.pods} ready`;
  return `${workload} has ${atLeast.percent === 100 ? 'all' : `at least ${atLeast.percent}%`} of its pods ready`;
}

/** Readiness as an alarm would show it. Kubernetes keeps no past, so each change that a look finds is stored. */
export async function readReadiness(s: Uses<'kubernetes'>, check: Readiness): Promise<Alarm | string> {
  const { cluster, namespace, workload, atLeast } = check;
  const [found] = await s.kubernetes.workloads(cluster, namespace, workload);
  if (!found) return `there is no ${workload} in ${cluster}/${namespace}`;
  const needed =
    'pods' in atLeast ? atLeast.pods : Math.max(1, Math.ceil((found.wanted * atLeast.percent) / 100 - 1e-9));
  const now = { state: found.ready >= needed ? 'OK' : 'ALARM', since: s.clock.now() } as const;
  const key = { partition: 'readiness', sort: readinessKey(check) };
  const known = await update<typeof now>(s, key, (stored) => (stored?.state === now.state ? undefined : now));
  const detail = `${workload} has ${found.ready} of ${found.wanted} pods ready and needs ${needed}`;
  return { ...(known ?? now), lagMs: STATUS_LAG_MS, detail };
}
