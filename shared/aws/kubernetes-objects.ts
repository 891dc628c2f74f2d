import type { V1DaemonSet, V1Deployment, V1Node, V1ObjectMeta, V1Pod, V1StatefulSet } from '@kubernetes/client-node';
import type { ClusterNode, Pod, Workload } from '../ports/kubernetes.ts';

export const MARK_ANNOTATION = 'squall/cordon';
export const FIELD_MANAGER = 'squall';
const ROLLING = ['NewReplicaSetCreated', 'FoundNewReplicaSet', 'ReplicaSetUpdated'];

/** A Deployment's ReplicaSet is named after it and the pods' hash, which spares reading ReplicaSets. */
function workloadOf({ ownerReferences, labels }: V1ObjectMeta): string | undefined {
  const owner = ownerReferences?.find(({ controller }) => controller);
  const hash = `-${labels?.['pod-template-hash']}`;
  if (owner?.kind === 'ReplicaSet' && owner.name.endsWith(hash))
    return `deployment/${owner.name.slice(0, -hash.length)}`;
  return owner && `${owner.kind.toLowerCase()}/${owner.name}`;
}

export function toPod({ metadata = {}, spec, status = {} }: V1Pod): Pod {
  const deleting = Boolean(metadata.deletionTimestamp);
  const running = status.phase === 'Running' && !deleting;
  const ready = running ? status.conditions?.find((one) => one.type === 'Ready' && one.status === 'True') : undefined;
  const statuses = [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])];
  const sidecars = spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];
  const preferred = metadata.annotations?.['kubectl.kubernetes.io/default-container'];
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    uid: metadata.uid ?? '',
    labels: metadata.labels ?? {},
    node: spec?.nodeName ?? '',
    address: status.podIP ?? '',
    hostNetwork: spec?.hostNetwork ?? false,
    running,
    deleting,
    readySince: ready && new Date(ready.lastTransitionTime ?? 0).getTime(),
    workload: workloadOf(metadata),
    containers: [...(spec?.containers ?? []), ...sidecars]
      .map(({ name }) => ({ name, id: statuses.find((one) => one.name === name && one.state?.running)?.containerID }))
      .sort((a, b) => Number(b.name === preferred) - Number(a.name === preferred)),
  };
}

function kindOf({ metadata, status }: V1Node): ClusterNode['kind'] {
  const compute = metadata?.labels?.['eks.amazonaws.com/compute-type'];
  if (compute === 'fargate') return 'Fargate';
  if (compute === 'auto') return 'EKS Auto Mode';
  if (status?.nodeInfo?.osImage.startsWith('Bottlerocket')) return 'Bottlerocket';
  return status?.nodeInfo?.operatingSystem === 'windows' ? 'Windows' : 'linux';
}

/** Someone who lifted our cordon and set their own has left our mark in place, but owns the field. */
function cordonedBy({ annotations, managedFields = [] }: V1ObjectMeta): ClusterNode['cordonedBy'] {
  const theirs = managedFields.some(
    ({ manager, fieldsV1 }) =>
      manager !== FIELD_MANAGER && JSON.stringify(fieldsV1 ?? {}).includes('"f:unschedulable"'),
  );
  return annotations?.[MARK_ANNOTATION] && !theirs ? 'squall' : 'another';
}

export function toNode(node: V1Node): ClusterNode {
  const { metadata = {}, spec = {}, status = {} } = node;
  const [, zone, instanceId] = /^aws:\/\/\/([^/]*)\/(i-[0-9a-f]+)$/.exec(spec.providerID ?? '') ?? [];
  return {
    name: metadata.name ?? '',
    labels: metadata.labels ?? {},
    zone: metadata.labels?.['topology.kubernetes.io/zone'] ?? zone ?? '',
    address: status.addresses?.find(({ type }) => type === 'InternalIP')?.address ?? '',
    instanceId,
    kind: kindOf(node),
    ready: status.conditions?.some((one) => one.type === 'Ready' && one.status === 'True') ?? false,
    cordonedBy: spec.unschedulable ? cordonedBy(metadata) : undefined,
    mark: metadata.annotations?.[MARK_ANNOTATION],
    revision: metadata.resourceVersion ?? '',
  };
}

function isUnseen({ metadata, status }: V1Deployment | V1StatefulSet | V1DaemonSet): boolean {
  return (metadata?.generation ?? 0) > (status?.observedGeneration ?? 0);
}

/** Missing a pod is no rollout. Having pods of two versions is, even when it is stuck or paused. */
export function fromDeployment(deployment: V1Deployment): Workload {
  const { replicas = 0, updatedReplicas = 0, readyReplicas = 0, conditions = [] } = deployment.status ?? {};
  const progressing = conditions.some(({ type, reason = '' }) => type === 'Progressing' && ROLLING.includes(reason));
  return {
    name: `deployment/${deployment.metadata?.name}`,
    wanted: deployment.spec?.replicas ?? 1,
    ready: readyReplicas,
    rollingOut: isUnseen(deployment) || replicas > updatedReplicas || progressing,
  };
}

export function fromStatefulSet(set: V1StatefulSet): Workload {
  const { updatedReplicas = 0, readyReplicas = 0, currentRevision, updateRevision } = set.status ?? {};
  const wanted = set.spec?.replicas ?? 1;
  const rollingOut =
    isUnseen(set) || (currentRevision !== updateRevision && Math.min(updatedReplicas, readyReplicas) < wanted);
  return { name: `statefulset/${set.metadata?.name}`, wanted, ready: readyReplicas, rollingOut };
}

export function fromDaemonSet(set: V1DaemonSet): Workload {
  const { desiredNumberScheduled: wanted = 0, updatedNumberScheduled = 0, numberReady = 0 } = set.status ?? {};
  const rollingOut = isUnseen(set) || updatedNumberScheduled < wanted;
  return { name: `daemonset/${set.metadata?.name}`, wanted, ready: numberReady, rollingOut };
}
