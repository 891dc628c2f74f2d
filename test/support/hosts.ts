import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  type ExecOptions,
  type ExecResult,
  type Host,
  type HostAction,
  type Hosts,
  type HostsOptions,
  type StepResult,
  startHosts,
} from '../../sandbox/hosts/client.ts';
import { SCOPE_VARIABLE } from '../../sandbox/hosts/process-scope.ts';

/** Shell text that prints the host's pids. A host that is only a process tree also sees the rest of the machine's. */
export const LIST_HOST_PIDS = `if [ -n "$${SCOPE_VARIABLE}" ]
  then grep -lszx "${SCOPE_VARIABLE}=$${SCOPE_VARIABLE}" /proc/[0-9]*/environ; else printf '%s\\n' /proc/[0-9]*
  fi | cut -d/ -f3`;

export interface TestHost extends Host {
  exec(argv: string[], options?: ExecOptions): Promise<ExecResult>;
  /** Runs shell text and gives its trimmed output. Throws unless it exits 0. */
  sh(script: string): Promise<string>;
  /** Starts a program in a session of its own and gives its pid on the host. */
  background(argv: string[]): Promise<number>;
  /** Runs one script as Run Command would. Pass a `commandId` to be able to `cancel` it. */
  runScript(script: string, options?: { commandId?: string; timeoutSeconds?: number }): Promise<StepResult>;
  cancel(commandId: string): Promise<void>;
  act(action: HostAction): Promise<Host>;
}

export interface TestHosts {
  /** Listen on `aws.sock` in here to be what hosts reach at `client.status.awsHost`, on `awsPort`. */
  dir: string;
  client: Hosts;
  hosts: TestHost[];
  stop(): Promise<void>;
}

export function testHost(client: Hosts, host: Host): TestHost {
  const sh = async (script: string, ...args: string[]): Promise<string> => {
    const { code, stdout, stderr } = await client.exec(host.id, ['sh', '-c', script, 'sh', ...args]);
    if (code !== 0) throw new Error(`Exit code ${code} on ${host.id} from: ${script}\n${stdout}${stderr}`);
    return stdout.trim();
  };
  return {
    ...host,
    sh,
    exec: (argv, options) => client.exec(host.id, argv, options),
    background: async (argv) => Number(await sh('setsid "$@" </dev/null >/dev/null 2>&1 & echo $!', ...argv)),
    runScript: async (script, { commandId = randomUUID(), timeoutSeconds } = {}) => {
      const { steps } = await client.runCommand(host.id, commandId, [{ name: 'script', script, timeoutSeconds }]);
      return steps[0] as StepResult;
    },
    cancel: (commandId) => client.cancel(host.id, commandId),
    act: (action) => client.act(host.id, action),
  };
}

/** Starts that many bare hosts, or the given groups, in a temporary folder. Needs a built dist/. */
export async function startTestHosts(
  hosts: number | HostsOptions['groups'],
  options: Omit<HostsOptions, 'groups'> = {},
): Promise<TestHosts> {
  const dir = mkdtempSync(join(tmpdir(), 'squall-hosts-'));
  const remove = (): void => rmSync(dir, { recursive: true, force: true });
  const groups = typeof hosts === 'number' ? [{ count: hosts, bare: true }] : hosts;
  try {
    const client = await startHosts(dir, { groups, ...options });
    const list = await client.list();
    return { dir, client, hosts: list.map((host) => testHost(client, host)), stop: () => client.stop().then(remove) };
  } catch (error) {
    remove();
    throw error;
  }
}
