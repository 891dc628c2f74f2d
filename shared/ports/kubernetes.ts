export type Labels = Record<string, string>;

export interface Namespace {
  name: string;
  labels: Labels;
}

/** A name can pass to a replacement; the uid cannot. */
export interface PodRef {
  namespace: string;
  name: string;
  uid: string;
}

export interface Pod extends PodRef {
  labels: Labels;
  node: string;
  address: string;
  hostNetwork: boolean;
  /** Started, and not being deleted. */
  running: boolean;
  deleting: boolean;
  /** To the second. Absent unless the pod is running and ready. */
  readySince?: number;
  /** What would replace it, such as `deployment/orders`. */
  workload?: string;
  /** The default container comes first. An id starts with its runtime, as in `containerd://`. */
  containers: { name: string; id?: string }[];
}

export interface ClusterNode {
  name: string;
  labels: Labels;
  zone: string;
  address: string;
  /** From `providerID`. */
  instanceId?: string;
  /** Only `linux` gives Run Command a host. */
  kind: 'linux' | 'Bottlerocket' | 'EKS Auto Mode' | 'Fargate' | 'Windows';
  ready: boolean;
  /** Who cordoned the node, if it is cordoned. */
  cordonedBy?: 'squall' | 'another';
  /** What Squall wrote on the node along with its cordon. */
  mark?: string;
  revision: string;
}

export interface Workload {
  /** Such as `deployment/orders`. */
  name: string;
  wanted: number;
  ready: number;
  rollingOut: boolean;
}

export interface Removal {
  /** Only an eviction respects disruption budgets. */
  method: 'evict' | 'delete';
  /** By default the pod's own. */
  graceSeconds?: number;
}

/** Lists are whole. What a function may change is up to the groups that its role has in the cluster. */
export interface Kubernetes {
  namespaces(cluster: string): Promise<Namespace[]>;
  pods(cluster: string, namespace: string, only?: { name?: string; labels?: Labels }): Promise<Pod[]>;
  nodes(cluster: string, name?: string): Promise<ClusterNode[]>;
  /** Deployments, StatefulSets and DaemonSets: all of the namespace's, or the one named. */
  workloads(cluster: string, namespace: string, name?: string): Promise<Workload[]>;
  /** One attempt, on that very pod. `declined` is the cluster's reason for leaving it alone. */
  removePod(cluster: string, pod: PodRef, removal: Removal): Promise<'removed' | 'missing' | { declined: string }>;
  /** One attempt. False when the node has changed or gone since it was read. A null mark removes it. */
  changeNode(cluster: string, node: ClusterNode, change: { cordoned?: boolean; mark: string | null }): Promise<boolean>;
}
