import type { Instance } from '../../shared/ports/fleet.ts';
import type { ServiceSet } from '../services/service.ts';

/** `processes` is the fallback where namespaces are refused. Such hosts take process faults only. */
export type Isolation = 'namespaces' | 'processes';

export interface HostGroup {
  count: number;
  /** The whole set of tags. By default `app=orders` and `squall=inject`. */
  tags?: Record<string, string>;
  /** Runs no service. */
  bare?: boolean;
  /** The service that each host runs. By default the shop's `orders`. */
  service?: string;
  /** Joins the Kubernetes cluster, which then runs the shop too. */
  node?: boolean;
  /** By default hosts are dealt out over three zones. */
  zone?: string;
}

export interface HostsOptions {
  groups: HostGroup[];
  /** By default the shop. */
  services?: ServiceSet;
  /** The port of `aws.sandbox.internal` that leads to `DIR/aws.sock`. `forward` adds one later. */
  awsPort?: number;
  /** By default the best that the machine allows. */
  isolation?: Isolation;
  /** `false` leaves out the agent's Node runtime, so that hosts must download it. */
  seedRuntime?: boolean;
  /** More of the machine's folders to keep readable, where a host's own /tmp or the like would hide them. */
  share?: string[];
}

export interface Host extends Instance {
  /** Kept after termination, unlike on EC2. */
  address: string;
  /** Only namespace hosts have one. */
  address6?: string;
  state: 'running' | 'stopped' | 'terminated';
  isolation: Isolation;
  /** Running and not cut off, so Run Command reaches it. */
  online: boolean;
  /** The agent's state folder, as the host sees it. */
  stateDir: string;
  /** The name of the service that it runs. */
  service: string | null;
}

export interface ServiceStatus {
  name: string;
  /** The name or address at which hosts reach it. */
  host: string;
  port?: number;
  /** The port on the machine's loopback. */
  publish?: number;
  managed: boolean;
  /** The path of each replica's log, in the order of the hosts. */
  logs: string[];
}

export interface HostsStatus {
  /** Killing it ends every host. */
  pid: number;
  isolation: Isolation;
  /** What process-tree hosts cannot do, and why they are used: a sentence for the user. */
  notice?: string;
  /** Whether each host has cgroups of its own, which takes root. */
  cgroups: boolean;
  /** The name by which hosts reach the local AWS. */
  awsHost: string;
  /** The shop's URL as hosts see it, if any host runs the shop. */
  frontDoor?: string;
  services?: ServiceStatus[];
  /** The folder of the cluster's programs, if there is a cluster. */
  clusterTools?: string;
}

export interface ExecRequest {
  argv: string[];
  env?: Record<string, string>;
  /** Standard input, whole. */
  input?: string;
}

export interface ScriptStep {
  name: string;
  /** With its parameters already pasted in. */
  script: string;
  /** Absent or below 5, it is 3,600. */
  timeoutSeconds?: number;
  workingDirectory?: string;
}

export type ScriptStatus = 'Success' | 'Failed' | 'TimedOut' | 'Cancelled';

export interface StepResult {
  name: string;
  status: ScriptStatus;
  /** -1 when the step never ran. */
  code: number;
  /** Cut at 24,000 characters. */
  stdout: string;
  /** Cut at 8,000 characters. */
  stderr: string;
  startedAt: number;
  endedAt: number;
}

export interface CommandOutcome {
  status: ScriptStatus;
  steps: StepResult[];
}

export type HostAction = 'stop' | 'start' | 'reboot' | 'terminate' | 'cut-off' | 'reconnect';

/** One request a connection, as a line of JSON. */
export type Request =
  | { call: 'status' | 'list' }
  | { call: 'forward'; port: number }
  | { call: 'act'; hostId: string; action: HostAction }
  | { call: 'tag'; hostId: string; tags: Record<string, string | null> }
  | ({ call: 'exec'; hostId: string } & ExecRequest)
  | { call: 'command'; hostId: string; commandId: string; steps: ScriptStep[] }
  | { call: 'cancel'; hostId: string; commandId: string };

/** Output is in base64. */
export type Progress = { stream: 'stdout' | 'stderr'; data: string } | { started: true };

/** Any number of progress lines, then one result or error. */
export type Reply = { progress: Progress } | { result: unknown } | { error: string };

/** What the supervisor is started with. */
export interface Settings extends HostsOptions {
  dir: string;
  /** Random. Marks this sandbox's cgroups and processes. */
  token: string;
  /** `services`, or else the shop's. */
  serviceSet: ServiceSet;
  /** Whether the owner is root. In a user namespace the supervisor cannot tell. */
  isRoot: boolean;
  isolation: Isolation;
  notice?: string;
  cgroups: CgroupTree[];
  clusterTools?: string;
}

/** The sandbox's cgroup in one hierarchy. */
export interface CgroupTree {
  path: string;
  /** Comma-separated. Empty for cgroup v2. */
  controllers: string;
}
