import { createHash } from 'node:crypto';
import type { PodRef } from '../ports/kubernetes.ts';

export interface PodPlace extends PodRef {
  cluster: string;
  workload?: string;
}

export interface Target {
  /** The instance id, or for a pod `cluster:namespace:name`. */
  id: string;
  /** The `app` tag or label; empty on a target that has none. */
  app: string;
  zone: string;
  address: string;
  pod?: PodPlace;
  /** The instance under a pod. A Fargate pod has none. */
  hostId?: string;
  /** Takes the faults in its host's place. `name` is its name in the pod. */
  container?: { runtime: 'containerd' | 'docker'; id: string; name?: string };
  /** Set when the target was selected as a node. `evicts` are the pods that a drain of it would evict. */
  node?: { cluster: string; name: string; evicts?: Target[] };
}

const LONGEST_ID = 200;

/** An id is also part of S3 keys and of file names on a host. */
export function clusterTargetId(...names: string[]): string {
  const id = names.join(':');
  if (id.length <= LONGEST_ID) return id;
  return `${id.slice(0, LONGEST_ID - 17)}-${createHash('sha256').update(id).digest('hex').slice(0, 16)}`;
}

/** Where Run Command reaches the target. */
export function hostOf({ id, hostId }: Pick<Target, 'id' | 'hostId'>): string {
  return hostId ?? id;
}

/** What the limits count by. An app's pods in one namespace do not share the load of those in another. */
export function serviceOf({ app, pod }: Pick<Target, 'app' | 'pod'>): string {
  return pod ? `${app || 'no app'} in ${pod.cluster}/${pod.namespace}` : app;
}

/** The cluster whose pods make up the service. Undefined for one of hosts. */
export function clusterOfService(service: string): string | undefined {
  return / in ([\w-]+)\/[a-z0-9-]+$/.exec(service)?.[1];
}

/** The targets, and the pods that draining them would evict. */
export function withEvicted(targets: Target[]): Target[] {
  return targets.flatMap((target) => [target, ...(target.node?.evicts ?? [])]);
}

export function appsOfTargets(targets: Target[]): string[] {
  return [...new Set(withEvicted(targets).flatMap(({ app }) => app || []))].sort();
}

/** One template at a time holds each of these: an app's hosts, or its pods in one cluster. */
export function serviceLocks(targets: Target[]): string[] {
  const named = withEvicted(targets).filter(({ app }) => app);
  return [...new Set(named.map(({ app, pod }) => (pod ? `${app} in ${pod.cluster}` : app)))].sort();
}
