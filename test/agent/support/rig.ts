import { createHash, randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, vi } from 'vitest';
import type { HostsOptions } from '../../../sandbox/hosts/client.ts';
import { type CommandDocument, launchDocument, revertDocument } from '../../../shared/documents/documents.ts';
import { RUNTIME } from '../../../shared/documents/runtime.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { parseResultLine } from '../../../shared/protocol/command-output.ts';
import { leaseKey } from '../../../shared/protocol/lease.ts';
import type { AgentPlan, Scope } from '../../../shared/protocol/plan.ts';
import { type Report, type ReportOf, reportKey } from '../../../shared/protocol/report.ts';
import { startTestHosts, type TestHost, type TestHosts } from '../../support/hosts.ts';
import { type Bucket, startBucket } from './bucket.ts';

const AWS_PORT = 4566;

export const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');
/** Each test file has a copy of its own, and may change it. */
export const waitOptions = { timeout: 30_000, interval: 40 };
export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, waitOptions);
export const fault = (type: string, args = {}, durationMs = 90_000) => ({ type, args, durationMs });

/** Pastes parameters as Run Command does. */
export function render(document: CommandDocument, values: Record<string, string>) {
  const script = document.mainSteps[0].inputs.runCommand.join('\n').replace(/\{\{ *(\w+) *\}\}/g, (_, name) => {
    const { allowedPattern, default: fallback } = document.parameters[name];
    const value = values[name] ?? fallback;
    if (!new RegExp(allowedPattern).test(value)) throw new Error(`${name} does not match ${allowedPattern}`);
    return value;
  });
  return script.split('$$').join('$');
}

/** The control plane's side of one step: its plan, its lease and its reports. */
export class TestStep {
  readonly plan: AgentPlan;
  readonly #rig: Rig;
  readonly #path: string;
  #state: 'preparing' | 'live';
  #counter = 0;
  #renewing: NodeJS.Timeout;

  constructor(rig: Rig, plan: Partial<AgentPlan>, state: 'preparing' | 'live') {
    const runId = `run-${randomBytes(8).toString('hex')}`;
    const guards = (plan.guards ?? []).map((_, index) => index);
    this.#rig = rig;
    this.#state = state;
    this.#path = `/${leaseKey(runId, 0)}`;
    this.plan = {
      format: 1,
      runId,
      step: 0,
      notAfter: Date.now() + 120_000,
      leaseUrl: rig.url + this.#path,
      leaseTimeoutMs: 8000,
      faults: [],
      durationMs: Math.max(0, ...(plan.faults ?? []).map(({ durationMs }) => durationMs)),
      guards: [],
      recoverWithinMs: 20_000,
      hosts: Object.fromEntries(rig.hosts.map(({ id, address }) => [id, { address, faulted: true, guards }])),
      ...plan,
    };
    this.renew();
    this.renewEvery(500);
  }

  renewEvery(ms: number) {
    clearInterval(this.#renewing);
    this.#renewing = setInterval(() => this.renew(), ms);
  }

  get lease() {
    return JSON.parse(String(this.#rig.bucket.objects.get(this.#path) ?? '{}'));
  }

  folder(host = this.#rig.host) {
    return `${host.stateDir}/runs/${this.plan.runId}.0`;
  }

  renew(ageMs = 0) {
    if (this.lease.state === 'stopped') return;
    const { bucket, url } = this.#rig;
    const lease = url + this.#path;
    const links = { lease, stop: { url: lease, headers: {} }, reports: { url, fields: { policy: 'signed' } } };
    const writtenAt = bucket.getTimeMs() - ageMs;
    const body = { format: 1, state: this.#state, counter: ++this.#counter, writtenAt, links };
    bucket.objects.set(this.#path, JSON.stringify(body));
  }

  goLive() {
    this.#state = 'live';
    this.renew();
  }

  /** As when the control plane dies. */
  abandon() {
    clearInterval(this.#renewing);
  }

  stop(code = 'aborted', awaitRecovery = false) {
    this.abandon();
    this.#rig.bucket.objects.set(this.#path, JSON.stringify({ format: 1, state: 'stopped', code, awaitRecovery }));
  }

  launchScript(options = {}) {
    const { url, agentSha256 } = this.#rig;
    return render(launchDocument({ mode: 'inject', agentSha256, runtimeSha256: RUNTIME.sha256, ...options }), {
      plan: Buffer.from(JSON.stringify(this.plan)).toString('base64'),
      agentUrl: `${url}/agent?X-Amz-Signature=a%2Fb&x=1`,
      runtimeX64Url: `${url}/runtime`,
      runtimeArm64Url: `${url}/runtime`,
    });
  }

  async launch(host = this.#rig.host, options = {}) {
    return resultOf(await host.runScript(this.launchScript(options)));
  }

  async revert(host = this.#rig.host, force = false) {
    const script = render(revertDocument(), { runId: this.plan.runId, step: '0', force: String(force) });
    return resultOf(await host.runScript(script));
  }

  sent<Phase extends Report['phase']>(
    phase: Phase,
    host: { id: string } = this.#rig.host,
  ): ReportOf<Phase> | undefined {
    return this.#rig.bucket.reports.get(reportKey(this.plan.runId, 0, host.id, phase));
  }

  report<Phase extends Report['phase']>(phase: Phase, host: { id: string } = this.#rig.host): Promise<ReportOf<Phase>> {
    return eventually(() => {
      const report = this.sent(phase, host);
      if (report) return report;
      throw new Error(`No ${phase} report. ${JSON.stringify(this.sent('refused', host) ?? this.sent('ended', host))}`);
    });
  }
}

function resultOf({ stdout, stderr, code }) {
  const line = parseResultLine(stdout);
  if (!line || stderr) throw new Error(`Exit code ${code}: ${stdout}${stderr}`);
  return { ...line, code };
}

/** Real hosts, the real documents and the built bundle, with a bucket in place of the control plane. */
export class Rig {
  sandbox: TestHosts;
  bucket: Bucket;
  url: string;
  agentSha256: string;
  hosts: TestHost[];
  host: TestHost;
  readonly steps: TestStep[] = [];

  async start(count: number | HostsOptions['groups'], options: Omit<HostsOptions, 'groups'> = {}) {
    this.sandbox = await startTestHosts(count, { isolation: 'namespaces', awsPort: AWS_PORT, ...options });
    this.hosts = this.sandbox.hosts;
    this.host = this.hosts[0];
    const { awsHost, isolation } = this.sandbox.client.status;
    const onLoopback = isolation === 'processes';
    this.bucket = await startBucket(onLoopback ? { host: awsHost, port: 0 } : { path: `${this.sandbox.dir}/aws.sock` });
    this.url = `http://${awsHost}:${onLoopback ? this.bucket.port : AWS_PORT}`;
    const bundle = readFileSync(packagePath('dist/agent/agent.cjs'));
    this.bucket.objects.set('/agent', bundle);
    this.agentSha256 = sha256(bundle);
  }

  async stop() {
    for (const step of this.steps) step.abandon();
    this.bucket?.close();
    await this.sandbox?.stop();
  }

  step(plan: Partial<AgentPlan>, state: 'preparing' | 'live' = 'live') {
    const step = new TestStep(this, plan, state);
    this.steps.push(step);
    return step;
  }

  /** A step whose faults go to these containers of the first host. */
  stepIn(scopes: Scope[], plan: Partial<AgentPlan>, state?: 'preparing' | 'live') {
    const { id, address } = this.host;
    return this.step({ hosts: { [id]: { address, faulted: true, guards: [], scopes } }, ...plan }, state);
  }

  /** Launches a step on the first host and waits until it is injected. */
  async inject(plan: Partial<AgentPlan>) {
    const step = this.step(plan);
    await step.launch();
    await step.report('injected');
    return step;
  }
}

/** One rig for the file. After each test its steps are stopped and its hosts rebooted. */
export function useRig(count = 1, options: Omit<HostsOptions, 'groups'> = {}) {
  const rig = new Rig();
  beforeAll(() => rig.start(count, options));
  afterEach(async () => {
    Object.assign(rig.bucket, { failing: undefined, skewMs: 0, log: [] });
    for (const step of rig.steps.splice(0)) step.stop();
    await Promise.all(rig.hosts.map((host) => host.act('reboot')));
  });
  afterAll(() => rig.stop());
  return rig;
}
