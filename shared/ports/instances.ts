export interface InstanceFacts {
  /** Its root or other disks are instance store, which a stop wipes. */
  instanceStore: boolean;
  /** A Spot instance can be stopped only under a persistent request, and may then find no capacity. */
  spot: boolean;
  /** Keys of its volumes with which Squall could not start it again. */
  unusableKeys: string[];
  /** It has a public address that is not an Elastic IP. */
  passingPublicAddress: boolean;
}

/** Changes instances that opted in. Only the injecting function has it, and each call is made once. */
export interface Disruptor {
  facts(instanceId: string): Promise<InstanceFacts>;
  stop(instanceId: string): Promise<void>;
  reboot(instanceId: string): Promise<void>;
}

/** What it takes to see an API fault's effect and to undo it. */
export interface Restorer {
  start(instanceId: string): Promise<void>;
  /** Asks the host through Run Command. Undefined when it does not answer within a few seconds. */
  bootId(instanceId: string): Promise<string | undefined>;
}

export interface Listener {
  port: number;
  program: string;
}

export interface ListenerReader {
  /** The host's listening TCP ports, less ephemeral and per-session ones. Undefined when they cannot be read. */
  readListeners(instanceId: string): Promise<Listener[] | undefined>;
}
