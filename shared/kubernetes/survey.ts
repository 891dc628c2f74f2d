import type { ClusterNode, Namespace, Pod } from '../ports/kubernetes.ts';
import type { Uses } from '../ports/services.ts';
import { errorText } from '../run/attempt.ts';
import { refused } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import { mapAtOnce } from '../store/batches.ts';
import { clusterTargetId, type Target } from '../targets/target.ts';
import type { Template } from '../template/template.ts';
import { namespaceRefusal } from './namespaces.ts';

/** One look at a cluster. */
export interface Survey {
  cluster: string;
  namespaces: Namespace[];
  nodes: Map<string, ClusterNode>;
  /** The running pods whose own namespace has opted in. No other pod can become a target. */
  pods: Pod[];
}

export function labelledApp({ labels }: Pod): string | undefined {
  return labels.app ?? labels['app.kubernetes.io/name'];
}

export function podTarget({ cluster, nodes }: Survey, pod: Pod): Target {
  const { namespace, name, uid, workload, address } = pod;
  const node = nodes.get(pod.node);
  return {
    id: clusterTargetId(cluster, namespace, name),
    app: labelledApp(pod) ?? workload?.split('/')[1] ?? '',
    zone: node?.zone ?? '',
    address,
    pod: { cluster, namespace, name, uid, workload },
    hostId: node?.instanceId,
  };
}

/** A safety question that the cluster does not answer refuses the run. */
export function unanswered(cluster: string, error: unknown): Outcome {
  return refused('cluster-unreachable', `Squall could not read the cluster ${cluster}: ${errorText(error)}`);
}

export async function surveyCluster(
  { kubernetes, policy }: Uses<'kubernetes' | 'policy'>,
  mode: Template['mode'],
  cluster: string,
): Promise<Survey | Outcome> {
  if (!policy.clusters.includes(cluster)) {
    return refused(
      'unknown-cluster',
      `The policy lists no cluster ${cluster}. Add it to clusters in squall.yaml, and deploy`,
    );
  }
  try {
    const [namespaces, nodes] = await Promise.all([kubernetes.namespaces(cluster), kubernetes.nodes(cluster)]);
    const isOpen = (name: string): boolean => !namespaceRefusal(policy, mode, { cluster, namespaces }, name);
    const open = new Set(namespaces.map(({ name }) => name).filter(isOpen));
    const listed = await mapAtOnce([...open], (namespace) => kubernetes.pods(cluster, namespace));
    const pods = listed.flat().filter(({ running, namespace }) => running && open.has(namespace));
    return { cluster, namespaces, nodes: new Map(nodes.map((node) => [node.name, node])), pods };
  } catch (error) {
    return unanswered(cluster, error);
  }
}
