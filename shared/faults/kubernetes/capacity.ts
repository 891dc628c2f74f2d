import type { Labels, Pod } from '../../ports/kubernetes.ts';
import type { Uses } from '../../ports/services.ts';
import type { PodPlace } from '../../targets/target.ts';
import { DAY, durationBetween, formatDuration } from '../../units/duration.ts';
import type { ApiRecovery } from '../api.ts';

export const gracePeriod = durationBetween(0, DAY)
  .optional()
  .describe("How long a pod has to shut down. By default the pod's own terminationGracePeriodSeconds.");

export const graceSecondsOf = (ms: number | undefined): number | undefined =>
  ms === undefined ? ms : Math.ceil(ms / 1000);

/** How many pods of one workload were ready before the fault. */
export interface Capacity {
  cluster: string;
  namespace: string;
  workload: string;
  /** Narrows the listing to the workload's app. */
  labels: Labels;
  ready: number;
}

function readyTimes(pods: Pod[], workload: string): number[] {
  return pods.flatMap((pod) => (pod.workload === workload ? (pod.readySince ?? []) : [])).sort((a, b) => a - b);
}

/** Undefined when the pod is no longer running. */
export async function capacityAround(
  { kubernetes }: Uses<'kubernetes'>,
  { cluster, namespace, uid }: PodPlace,
): Promise<Capacity | undefined> {
  const pods = await kubernetes.pods(cluster, namespace);
  const pod = pods.find((one) => one.uid === uid && one.running);
  if (!pod?.workload) return undefined;
  const labels = Object.fromEntries(
    Object.entries(pod.labels).filter(([key]) => /^app(\.kubernetes\.io\/name)?$/.test(key)),
  );
  return { cluster, namespace, workload: pod.workload, labels, ready: readyTimes(pods, pod.workload).length };
}

/** Whether every workload has as many ready pods as it had, and how long after `since` that came about. */
export async function capacityRecovery(
  { kubernetes }: Uses<'kubernetes'>,
  capacities: Capacity[],
  since: number,
): Promise<ApiRecovery> {
  // A Job's pods are meant to end, so there is no number of them to come back to.
  const lasting = capacities.filter(({ workload }) => !workload.startsWith('job/'));
  let [backAt, replaced] = [since, false];
  for (const { cluster, namespace, workload, labels, ready } of lasting) {
    const [pods, [now]] = await Promise.all([
      kubernetes.pods(cluster, namespace, { labels }),
      kubernetes.workloads(cluster, namespace, workload),
    ]);
    // An autoscaler may have scaled the workload down meanwhile.
    const needed = Math.min(ready, now?.wanted ?? ready);
    const times = readyTimes(pods, workload);
    if (times.length < needed)
      return { lacking: `${workload} has ${times.length} of the ${needed} ready pods that it had` };
    const lastReadyAt = times[needed - 1] ?? 0;
    backAt = Math.max(backAt, lastReadyAt);
    // Kubernetes drops the fraction of a second, so a quick replacement can seem older than the fault.
    replaced ||= lastReadyAt + 1000 > since;
  }
  const gapMs = replaced ? Math.max(1, Math.ceil((backAt - since) / 1000)) * 1000 : 0;
  const names = lasting.map(({ workload }) => workload).join(', ');
  const lacked = replaced ? `lacked capacity for ${formatDuration(gapMs)}` : 'needed no replacement';
  return { backAt, gapMs, words: names && `${names} ${lacked}` };
}
