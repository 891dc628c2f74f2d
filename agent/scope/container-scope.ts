import { openSync, writeFileSync } from 'node:fs';
import { type FaultInfo, Refusal } from '../../shared/faults/fault.ts';
import type { HostProcess } from '../../shared/faults/host.ts';
import { isWithin } from '../../shared/mount-table.ts';
import type { Scope } from '../../shared/protocol/plan.ts';
import { readLink, readText } from '../files.ts';
import type { Journal } from '../journal.ts';
import { ROOT } from '../placement.ts';
import { PROCESS_SCOPE } from '../places.ts';
import { statusOf } from '../processes.ts';
import { hasTool, runToolNow } from '../tools.ts';
import { joinCgroups, processesIn } from './cgroups.ts';
import { Holds } from './holds.ts';
import { cri, findContainer, matching, type Running, runningContainers } from './runtimes.ts';

const PER_NETWORK = /^\/proc\/(self\/net|net|sys\/net)\//;
/** These kill the container, tell for themselves when its processes are gone, or do not act on it. */
const OUTLIVE_CONTAINER: FaultInfo['family'][] = ['none', 'process', 'container'];

function actsOnNetwork({ family, claims }: FaultInfo): boolean {
  return ['network', 'http', 'traffic'].includes(family) || claims.includes('whole-network');
}

/** One container, from setup to the end of recovery. */
export class ContainerScope {
  /** The same for all containers of a pod. */
  readonly pod: string;
  /** The container as setup found it. */
  readonly first: Running;
  readonly holds: Holds;
  /** Runs a command in the container's network namespace, which the agent keeps open. */
  readonly enter: string[];
  readonly hasOwnNetwork: boolean;
  hasEnded = false;
  readonly #scope: Scope;
  readonly #folder: string;
  readonly #network: number;
  /** The process that keeps a pod's network namespace while its containers restart. */
  readonly #sandbox: Running | undefined;
  #sandboxEnded = false;

  private constructor(scope: Scope, first: Running, journal: Journal, stopped: AbortSignal) {
    this.#scope = scope;
    this.#folder = journal.folder;
    this.first = first;
    this.pod = scope.podUid ?? cri(first, 'sandbox-uid') ?? first.id;
    this.holds = new Holds(journal, stopped);
    this.#network = openSync(`/proc/${first.init.pid}/ns/net`, 'r');
    if (!statusOf(first.init)) throw new Refusal('no-match', 'The container ended during setup.');
    this.enter = ['nsenter', `--net=/proc/${process.pid}/fd/${this.#network}`, '--'];
    this.hasOwnNetwork = readLink(`/proc/self/fd/${this.#network}`) !== readLink('/proc/self/ns/net');
    [this.#sandbox] = runningContainers(scope.runtime, ({ id }) => id === cri(first, 'sandbox-id'));
  }

  static async find(asked: Scope, journal: Journal, stopped: AbortSignal): Promise<ContainerScope> {
    if (PROCESS_SCOPE) throw new Refusal('unsupported', 'This host is only a process tree, and has no containers.');
    const missing = ['nsenter', 'unshare', 'mount', 'umount', 'mountpoint'].find((tool) => !hasTool(tool));
    if (missing)
      throw new Refusal('missing-tool', `Faults in a container need ${missing} on its host. Install util-linux.`);
    const { scope, running } = await findContainer(asked);
    if (!asked.podUid && cri(running, 'sandbox-id')) {
      const reason =
        'This container belongs to a pod, which opts in by its namespace. Select it with cluster and namespace.';
      throw new Refusal('not-opted-in', reason);
    }
    return new ContainerScope(scope, running, journal, stopped);
  }

  requireFit(fault: FaultInfo): void {
    if (this.hasOwnNetwork || !actsOnNetwork(fault)) return;
    const reason = `This container uses its host's network, so ${fault.type} would hit the host and all its pods.`;
    throw new Refusal('unsupported', `${reason} Target the host, or choose another fault.`);
  }

  get networkNamespaceFd(): number {
    return this.#network;
  }

  holdNetwork(): void {
    this.holds.network(this.#network);
  }

  /** True when the container, or later its pod, has ended since the last look. */
  look(): boolean {
    const seen = [this.hasEnded, this.#sandboxEnded].join();
    this.hasEnded ||= !statusOf(this.first.init);
    this.#sandboxEnded ||= this.hasEnded && !(this.#sandbox && statusOf(this.#sandbox.init));
    return seen !== [this.hasEnded, this.#sandboxEnded].join();
  }

  isPodGone(): boolean {
    return this.#sandbox !== undefined && !statusOf(this.#sandbox.init);
  }

  /** Whether the fault still acts on the target once the container has ended. */
  stillCarries(fault: FaultInfo): boolean {
    return actsOnNetwork(fault) ? !this.#sandboxEnded : OUTLIVE_CONTAINER.includes(fault.family);
  }

  /** The container, or its successor after a restart. */
  current(): Running | undefined {
    return statusOf(this.first.init) ? this.first : matching(this.#scope)[0];
  }

  podProcesses(): HostProcess[] {
    const sandboxId = this.#sandbox?.id;
    const isSibling = (one: Omit<Running, 'init'>): boolean =>
      one.id !== sandboxId && cri(one, 'sandbox-id') === sandboxId;
    const containers = sandboxId ? runningContainers(this.#scope.runtime, isSibling) : [this.current() ?? []].flat();
    return containers.flatMap(processesIn);
  }

  admit(pid: number): void {
    joinCgroups(this.first, pid);
  }

  realPath(path: string): string | undefined {
    if (isWithin(path, this.#folder)) return path;
    const pid = this.current()?.init.pid;
    return pid === undefined ? undefined : this.holds.file(pid, path);
  }

  /** The network's settings and /etc are the container's. */
  read(path: string): string | undefined {
    if (PER_NETWORK.test(path)) {
      const text = runToolNow([...this.enter, 'sh', '-c', '[ ! -e "$1" ] || { echo; cat "$1"; }', 'sh', path]);
      return text ? text.slice(1) : undefined;
    }
    const real = path.startsWith('/etc/') ? this.realPath(path) : path;
    return real && readText(this.holds.readable(real));
  }

  /** A fault that forgot `realPath` must not change the node. */
  write(path: string, content: string | Uint8Array, mode?: number): void {
    if (PER_NETWORK.test(path) && this.hasOwnNetwork) return void runToolNow([...this.enter, 'tee', path], content);
    const isOurs =
      this.holds.covering(path) || isWithin(path, this.#folder) || isWithin(path, ROOT) || /^\/proc\/\d+\//.test(path);
    if (!isOurs) throw new Error(`${path} is the node's, and the fault is confined to a container.`);
    writeFileSync(path, content, { mode });
  }
}
