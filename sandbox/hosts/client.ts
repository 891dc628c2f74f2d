import { resolve } from 'node:path';
import { call } from './call.ts';
import { launchSupervisor, stopSupervisor } from './launch.ts';
import type {
  CommandOutcome,
  ExecRequest,
  Host,
  HostAction,
  HostsOptions,
  HostsStatus,
  Progress,
  ScriptStep,
} from './protocol.ts';

export type * from './protocol.ts';

export interface ExecOptions extends Omit<ExecRequest, 'argv'> {
  /** Takes the output as it comes, in place of the result. */
  onOutput?: (stream: 'stdout' | 'stderr', data: Buffer) => void;
  /** Kills the command's process group. */
  signal?: AbortSignal;
}

export interface ExecResult {
  /** 128 plus the signal's number for a command that was killed. */
  code: number;
  stdout: string;
  stderr: string;
}

/** The running hosts of one sandbox folder. It holds no connection, so there is nothing to close. */
export class Hosts {
  readonly dir: string;
  readonly status: HostsStatus;

  constructor(dir: string, status: HostsStatus) {
    this.dir = dir;
    this.status = status;
  }

  /** In the order of their groups, which is also the order of their ids. */
  list(): Promise<Host[]> {
    return call(this.dir, { call: 'list' });
  }

  /** Runs a program on a host, even one that is cut off. Does not wait for what it leaves in the background. */
  async exec(hostId: string, argv: string[], { onOutput, signal, ...rest }: ExecOptions = {}): Promise<ExecResult> {
    const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
    const take = onOutput ?? ((stream, data) => output[stream].push(data));
    const onProgress = (progress: Progress): void => {
      if ('stream' in progress) take(progress.stream, Buffer.from(progress.data, 'base64'));
    };
    const code = await call<number>(this.dir, { call: 'exec', hostId, argv, ...rest }, { onProgress, signal });
    return { code, stdout: Buffer.concat(output.stdout).toString(), stderr: Buffer.concat(output.stderr).toString() };
  }

  /**
   * Runs a document's steps as the SSM Agent does. The command waits while the host is offline or runs five others,
   * and carries on if the caller dies. The same `commandId` again joins the first call.
   */
  runCommand(hostId: string, commandId: string, steps: ScriptStep[], onStart?: () => void): Promise<CommandOutcome> {
    return call(this.dir, { call: 'command', hostId, commandId, steps }, { onProgress: onStart });
  }

  /** Drops a waiting command, or sends SIGKILL to a running one's process group. */
  cancel(hostId: string, commandId: string): Promise<void> {
    return call(this.dir, { call: 'cancel', hostId, commandId });
  }

  /** Resolves once it is done. A host that is cut off has no network and takes no Run Command. */
  act(hostId: string, action: HostAction): Promise<Host> {
    return call(this.dir, { call: 'act', hostId, action });
  }

  /** Sets tags; `null` removes one. */
  tag(hostId: string, tags: Record<string, string | null>): Promise<Host> {
    return call(this.dir, { call: 'tag', hostId, tags });
  }

  /** Leads this port of `aws.sandbox.internal` to `DIR/aws.sock`. Safe to repeat. */
  forward(port: number): Promise<void> {
    return call(this.dir, { call: 'forward', port });
  }

  stop(): Promise<void> {
    return stopHosts(this.dir);
  }
}

export async function findHosts(dir: string): Promise<Hosts | undefined> {
  try {
    return new Hosts(resolve(dir), await call(dir, { call: 'status' }));
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED', 'ECONNRESET'].includes((error as NodeJS.ErrnoException).code ?? '')) return;
    throw error;
  }
}

/** Resolves once every host is up and every service is ready. The hosts outlive the caller. */
export async function startHosts(dir: string, options: HostsOptions): Promise<Hosts> {
  if (await findHosts(dir)) throw new Error(`The sandbox in ${dir} already has hosts. Stop them first.`);
  await stopHosts(dir);
  await launchSupervisor(resolve(dir), options);
  return new Hosts(resolve(dir), await call(dir, { call: 'status' }));
}

/** Leaves no process, cgroup or file of the hosts, even after a crash. Safe to repeat. */
export function stopHosts(dir: string): Promise<void> {
  return stopSupervisor(resolve(dir));
}
