import type { Shell } from './shell.ts';

export interface ToolResult {
  code: number;
  stdout: string;
  stderr: string;
}

export interface ToolOptions {
  input?: string;
  env?: Record<string, string>;
  /** 30 s by default. */
  timeoutMs?: number;
  /** Returns a failure in place of throwing it. */
  mayFail?: boolean;
}

/**
 * Both scripts must work with no Node, network or free disk. They may call the functions of agent/scripts.ts:
 * `is_running`, `is_stopped`, `signal_process`, `end_session` and `session_ended`, each given a pid and a start time.
 */
export interface Undo {
  /** What a person is told is left, such as "nftables table inet squall_loss". */
  what: string;
  /** Safe to repeat, and safe when the change was never made. It gets 30 s, and its exit code is ignored. */
  undo: Shell;
  /** Exits 0 only when the change is provably gone, so a tool that fails must not pass it. Tried for a second. */
  gone: Shell;
  /** Set it for a change on disk. Other entries are dropped after a reboot. */
  survivesReboot?: boolean;
  /** For an undo that is one signal and need wait for no other line. The agent sends it before it starts the script. */
  signalFirst?: { signal: 'SIGCONT' | 'SIGKILL'; to: ProcessId[]; wholeGroup?: boolean };
}

/** The clock tick in which /proc counts time. USER_HZ is 100 on both architectures that Squall runs on. */
export const TICK_MS = 10;

/** A pid may be reused, but never with the same start time. */
export interface ProcessId {
  pid: number;
  /** In clock ticks since boot. */
  startTime: number;
}

export interface ThreadId {
  pid: number;
  tid: number;
}

export interface ThreadPosition {
  instructionPointer: number;
  stackPointer: number;
}

/** Valid only during the callback of `withStoppedThread`. */
export interface StoppedThread extends ThreadPosition {
  /** Classic BPF programs. Empty if the thread has none, or the kernel does not let the agent read them. */
  readSeccompFilters(): Buffer[];
  /**
   * Sets both registers atomically, and works only in `inject`. If the kernel then restarts an interrupted system
   * call, the thread resumes 2 bytes before `target.instructionPointer`.
   */
  redirect(target: ThreadPosition): void;
}

export interface ProcessStatus extends ProcessId {
  name: string;
  /** As in `ps`: `T` is stopped. */
  state: string;
  parent: number;
  session: number;
  cpuMs: number;
}

export interface HostProcess extends ProcessStatus {
  /** The arguments, joined by spaces. */
  command: string;
}

/** A program, or the agent's own bundle in one of the roles of agent/roles.ts. */
export type ChildSpec = ({ argv: string[] } | { role: string; args?: string[] }) & {
  /** For secrets, which must not be in arguments. Standard input stays open until the agent exits. */
  input?: string;
  env?: Record<string, string>;
  /** Network faults then spare the child's traffic, as they do the agent's. */
  spared?: boolean;
  /** The agent kills it before it starts the undo script, which would have to compete with it. */
  stressor?: boolean;
};

export interface Child extends ProcessId {
  /** The child and whatever it started, while they live. */
  members(): ProcessStatus[];
  /** The last 16 KB of its standard output and error. */
  output(): string;
  /** Writes a line to its standard input. */
  tell(line: string): void;
  /** How it ended, in words, once it has. */
  exit(): string | undefined;
}

/** The lines by which a section differs after the undo. */
export interface Change {
  came: string[];
  went: string[];
}

/** One part of the host's state, read at setup and again after the undo. */
export interface Section {
  name: string;
  /** One line an item, without counters or other noise. */
  read(): Promise<string[]>;
  /** Whether a line that came or went is the fault's doing. Other people's changes are ignored. */
  ours(line: string, change: Change): boolean;
}

/** The traffic that keeps a fault stoppable. */
export interface OwnTraffic {
  /** The cgroup v2 mount: /sys/fs/cgroup or /sys/fs/cgroup/unified. */
  mount: string;
  /** Of the agent and the local DNS cache, such as `squall/agent`. Absent when they or the SSM Agent have none of their own. */
  cgroups?: string[];
  /** The subset of `cgroups` that holds a local DNS cache, whose traffic is also the application's. */
  dnsCacheCgroups?: string[];
  /** Set along with `cgroups`, except in a container. */
  ssm?: {
    cgroups: string[];
    /** The SSM Agent only makes outgoing connections, to these ports and to instance metadata. */
    remotePorts: number[];
    /** The other processes in its cgroups, which were started from Session Manager or Run Command. */
    listApplications(): HostProcess[];
  };
  /** The remote ports that the agent, its guards and the SSM Agent use. */
  ports: number[];
}

export interface FileFacts {
  isFolder: boolean;
  inode: string;
  /** What it takes on its volume, which is less than its length when it has holes. */
  allocatedBytes: number;
}

/** Disk or memory. What only root may use counts as neither used nor available, as in `df`. */
export interface Capacity {
  totalBytes: number;
  availableBytes: number;
  /** In a container, its part of the memory that the node has available. */
  allowedBytes?: number;
}

export interface Volume extends Capacity {
  mountPoint: string;
  /** Such as `ext4` or `tmpfs`. */
  type: string;
  /** Major and minor number, such as `259:1`. The major is 0 when no block device is behind it. */
  device: string;
  /** Set when a container shares the volume with its node: this much must stay free, or its neighbours are evicted. */
  reservedBytes?: number;
  /** How many containers of the node take the same fault at once, and so share the volume. */
  sharers?: number;
}

export interface Cgroup {
  version: 1 | 2;
  /** Where the hierarchy is mounted. */
  mount: string;
  /** The folders from there down, such as `['system.slice', 'orders.service']`. */
  path: string[];
}

export interface Container {
  /** Its first process, or that of its successor after a restart. Undefined while neither runs. */
  init(): ProcessId | undefined;
  /** Those of every container of its pod. Outside Kubernetes, its own. */
  podProcesses(): HostProcess[];
  /** Without one, its memory is the whole node's. */
  readonly hasMemoryLimit: boolean;
}

/**
 * All that a fault may do on a host. Once the step is stopped, methods that change something throw.
 *
 * In a container the tools, files and pids are still the node's. But tools, children and undo scripts run in the
 * container's network namespace, children join its cgroups, and only its processes are listed.
 */
export interface Host {
  /** The same for no other step, and fit for a file name. */
  readonly stepName: string;
  /** For the fault's own files. Only root can read it, and it is pruned with the journal. */
  readonly folder: string;
  /** The instance id, or the scope's. */
  readonly targetId: string;
  readonly cpuCount: number;
  /** How many cores' worth of time a container's limit allows, such as 0.25. */
  readonly cpuLimit?: number;
  /** Set when the target is a container. */
  readonly container?: Container;
  /** Monotonic milliseconds. */
  now(): number;
  sleep(ms: number): Promise<void>;

  has(tool: string): boolean;
  /** No shell is involved. */
  run(argv: string[], options?: ToolOptions): Promise<ToolResult>;
  /** Undefined when there is no such file. */
  read(path: string): string | undefined;
  /** Empty when there is no such folder. */
  list(folder: string): string[];
  /**
   * The only way to a file of the target's. The result has no links, and is good for tools and undo scripts.
   * In a container it is a place on the node where that file or folder is held, so use no parent or sibling of it.
   */
  realPath(path: string): string | undefined;
  /** What the target's own processes call a result of `realPath`, or a path beneath one. */
  targetPath(realPath: string): string;
  /** Follows links. Undefined when there is no such file. */
  stat(path: string): FileFacts | undefined;
  /** Shorter at the end of the file. Undefined when it cannot be read there, as for /proc/PID/mem of an ended process. */
  readBytes(path: string, offset: number, length: number): Buffer | undefined;
  /** The one that holds this path, which must exist. */
  volume(path: string): Volume;
  /** What a child can have: the machine's memory, or less under a cgroup's limit. */
  memory(): Capacity;
  /** The cgroup that limits a process's disk I/O. Undefined when the host has no such controller. */
  ioCgroup(process: ProcessId): Cgroup | undefined;
  snapshot(section: Section): Promise<void>;
  ownTraffic(): OwnTraffic;
  /** Where the step's lease can be read now, for a child that needs its links. */
  leaseUrl(): string;

  /** Those that a fault may touch: never pid 1, a kernel thread, Squall, the SSM Agent or a node's pods. */
  processes(): HostProcess[];
  /** Undefined once the process has exited. */
  status(process: ProcessId): ProcessStatus | undefined;
  /** The ports that each of these processes listens on, by pid. */
  ports(processes: ProcessId[], protocols: ('tcp' | 'udp')[]): Map<number, number[]>;
  /**
   * Stops one thread with ptrace while `callback` runs, on x86-64 only. The thread resumes even if the agent is killed.
   * Returns false without calling `callback` if the thread cannot be stopped safely now; a retry may succeed.
   */
  withStoppedThread(id: ThreadId, callback: (thread: StoppedThread) => void): Promise<boolean>;

  /** Call it before the change. The entry is on disk when it returns. This and the rest work only in `inject`. */
  journal(undo: Undo): void;
  write(path: string, content: string | Uint8Array, mode?: number): void;
  /** Overwrites part of an existing file, in one system call. */
  writeBytes(path: string, offset: number, bytes: Uint8Array): void;
  /** False when the process has exited. */
  signal(process: ProcessId, signal: `SIG${string}`): boolean;
  /** Journals its own undo, which kills the child and its session. It dies first when memory runs out. */
  start(child: ChildSpec): Promise<Child>;
}
