import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import { dump } from 'js-yaml';
import type { Principal } from '../../sandbox/aws/identity.ts';
import { controlPlanePid, stopControlPlane } from '../../sandbox/control-plane.ts';
import { connectionTo, readSettings, type Settings } from '../../sandbox/folder.ts';
import { findHosts, type Hosts } from '../../sandbox/hosts/client.ts';
import { downSandbox, type UpOptions, upSandbox } from '../../sandbox/life-cycle.ts';
import { type AwsSettings, apiClient, type Call } from '../../shared/aws/api-client.ts';
import { packagePath } from '../../shared/package-path.ts';
import type { RunView } from '../../shared/run/run.ts';
import { keepRecording, readCalls } from '../opinions/recordings.ts';
import { type TestHost, testHost } from './hosts.ts';

export interface CliResult {
  code: number;
  stdout: string;
  stderr: string;
}

export interface TestSandbox {
  dir: string;
  hosts: TestHost[];
  /** The replicas of a service. `null` gives the hosts that run none, such as the probe host. */
  getHosts(service: string | null): TestHost[];
  frontDoor?: string;
  outputs: Record<string, string>;
  /** For an SDK client. The roles `viewer`, `operator` and `approver` have only those managed policies. */
  aws(as?: Principal): Required<AwsSettings>;
  api: Call;
  apiAs(as: Principal): Call;
  /** Runs the real command line. */
  cli(...args: string[]): Promise<CliResult>;
  /** One of the operations in sandbox/aws/controls.ts. */
  // biome-ignore lint/suspicious/noExplicitAny: each operation has its own output
  control(action: string, input?: object): Promise<any>;
  /** Writes text, or an object as YAML, and gives the path. */
  file(content: string | object): string;
  /** Starts a run of a template that is not applied, and gives its id. */
  start(template: string | object): Promise<string>;
  /** Waits for the run's verdict. */
  ended(runId: string): Promise<RunView>;
  controlPlanePid(): number | undefined;
  /** Sends SIGKILL. `up` brings it back. */
  killControlPlane(): Promise<void>;
  up(): Promise<void>;
  stop(): Promise<void>;
}

/** A whole sandbox in a temporary folder, by default with two shop hosts, or with the file `services`. `policy` is a squall.yaml. Needs a built dist/. */
export async function startSandbox(options: Omit<UpOptions, 'dir'> & { policy?: string } = {}): Promise<TestSandbox> {
  const root = mkdtempSync(join(tmpdir(), 'squall-test-'));
  const dir = join(root, 'sandbox');
  const textOf = (content: string | object): string => (typeof content === 'string' ? content : dump(content));
  const file = (content: string | object): string => {
    const path = join(root, `${randomUUID()}.yaml`);
    writeFileSync(path, textOf(content));
    return path;
  };
  const remove = (): void => rmSync(root, { recursive: true, force: true });
  const defaults = { dir, hosts: options.services ? undefined : 2, recordCalls: Boolean(process.env.VITEST) };
  const status = await upSandbox({ ...defaults, config: options.policy && file(options.policy), ...options }).catch(
    (error) => {
      remove();
      throw error;
    },
  );
  const hosts = (await findHosts(dir)) as Hosts;

  function aws(as?: Principal): Required<AwsSettings> {
    const { endpoint, region, ...credentials } = connectionTo(readSettings(dir) as Settings, as);
    return { endpoint, region, credentials };
  }
  const control: TestSandbox['control'] = (action, input = {}) => callControl(aws(), action, input);
  const outputs = await control('Outputs');
  const api = apiClient(outputs.ApiUrl, aws());

  const testHosts = status.hosts.map((host) => testHost(hosts, host));

  return {
    dir,
    hosts: testHosts,
    getHosts: (service) => testHosts.filter((host) => host.service === service),
    frontDoor: status.frontDoor,
    outputs,
    aws,
    api,
    control,
    file,
    apiAs: (as) => apiClient(outputs.ApiUrl, aws(as)),
    cli: (...args) => runCli(args, dir, root),
    async start(template) {
      const source = { file: 'test.yaml', text: textOf(template), vars: {} };
      return (await api('startRun', { source, requestId: randomUUID() })).id;
    },
    async ended(id) {
      for (const deadline = Date.now() + 100_000; ; await new Promise((resolve) => setTimeout(resolve, 300))) {
        const run = await api('getRun', { id });
        if (run.verdict) return run;
        if (Date.now() > deadline) throw new Error(`The run did not end: ${JSON.stringify(run)}`);
      }
    },
    controlPlanePid: () => controlPlanePid(dir),
    killControlPlane: () => stopControlPlane(dir),
    up: () => upSandbox({ dir }).then(() => {}),
    async stop() {
      const calls = readCalls(dir);
      await downSandbox(dir);
      remove();
      await keepRecording(calls);
    },
  };
}

export function runCli(args: string[], sandbox: string, cwd: string): Promise<CliResult> {
  const options = { cwd, env: { ...process.env, SQUALL_SANDBOX: sandbox }, maxBuffer: 2 ** 26 };
  return new Promise((resolve) => {
    execFile(process.execPath, [packagePath('bin/squall'), ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? -1) : 0, stdout, stderr }),
    );
  });
}

async function callControl(settings: Required<AwsSettings>, action: string, input: object): Promise<unknown> {
  const { protocol, hostname, host } = new URL(settings.endpoint);
  const body = JSON.stringify(input);
  const signer = new SignatureV4({ ...settings, service: 'sandbox', sha256: Sha256 });
  const request = { method: 'POST', protocol, hostname, path: '/', body, headers: { host, 'x-amz-target': action } };
  const { headers } = await signer.sign(request);
  const response = await fetch(settings.endpoint, { method: 'POST', headers, body });
  if (!response.ok) throw new Error(`${action} failed: ${await response.text()}`);
  return response.json();
}
