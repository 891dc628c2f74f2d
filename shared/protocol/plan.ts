import type { FaultUse, Guard } from '../template/template.ts';
import type { ReplayOrder } from '../traffic/experiment/protocol.ts';

/** A container on the host, which takes the faults in the host's place and reports under its own id. */
export interface Scope {
  /** The target's id. It holds no slash. */
  id: string;
  /** What `${target.address}` stands for in this scope. */
  address: string;
  runtime: 'containerd' | 'docker';
  /** Without a `containerd://` prefix. Outside Kubernetes it may be the container's name. */
  containerId: string;
  /** With `container`, it finds the container again after a restart has changed its id. */
  podUid?: string;
  /** The container's name in its pod. */
  container?: string;
  /** Indexes into the plan's guards, which the host probes for this scope. None by default. */
  guards?: number[];
}

export interface HostDuty {
  /** What `${target.address}` stands for on this host. */
  address: string;
  /** False on an untouched host that only runs guards. */
  faulted: boolean;
  /** Indexes into the plan's guards. */
  guards: number[];
  /** With these, the host itself is not faulted. It reports under its own id only if it has guards of its own. */
  scopes?: Scope[];
}

/** One step of one run, as up to 50 hosts receive it: base64 JSON in the document's `plan` parameter. */
export interface AgentPlan {
  format: 1;
  /** Matches `^run-[0-9a-f]{16}$`. */
  runId: string;
  step: number;
  /** A plan that arrives later than this does nothing. */
  notAfter: number;
  leaseUrl: string;
  leaseTimeoutMs: number;
  /** Empty when the run only observes, or when its faults go through an API. */
  faults: FaultUse[];
  /** The longest of the step's faults, timed by each host from its own injection. */
  durationMs: number;
  guards: Guard[];
  /** One request of the run's generated traffic. Each target finds out whether it passes through the faults. */
  tracedRequest?: { url: string; method?: string };
  recoverWithinMs: number;
  /** By instance id; the agent finds its own in `AWS_SSM_INSTANCE_ID`. */
  hosts: Record<string, HostDuty>;
  /** Its one host then does nothing but replay, for as long as the lease lives. */
  replay?: ReplayOrder;
}
