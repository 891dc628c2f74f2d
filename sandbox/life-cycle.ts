import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { POLICY_FILE } from '../shared/policy/find.ts';
import { parsePolicy } from '../shared/policy/parse.ts';
import { readSource, type SourceFile } from '../shared/template/source-file.ts';
import { assemblyKey, installAssembly } from './assembly.ts';
import { ClusterUnavailable } from './cluster/install.ts';
import { CLUSTER_NAME } from './cluster/places.ts';
import { controlPlanePid, startControlPlane, stopControlPlane } from './control-plane.ts';
import { ensureHosts } from './ensure-hosts.ts';
import { connectionTo, readSettings, SANDBOX_FILES, type Settings, writeSettings } from './folder.ts';
import {
  findHosts,
  type Host,
  type HostGroup,
  type HostsStatus,
  type Isolation,
  type ServiceStatus,
  stopHosts,
} from './hosts/client.ts';
import { SandboxRefusal } from './refusal.ts';
import { loadServices } from './services/load.ts';
import { findFreePort } from './services/ports.ts';
import { ServiceError } from './services/service.ts';
import { sandboxPolicy } from './shop/policy.ts';

export interface UpOptions {
  dir: string;
  /** A number of shop hosts, or any groups. Left out, a running sandbox keeps its own. */
  hosts?: number | HostGroup[];
  /** The path of a services file, to run in place of the shop. Left out, a running sandbox reads its own again. */
  services?: string;
  /** The path of a squall.yaml. Left out, a running sandbox keeps its own. */
  config?: string;
  isolation?: Isolation;
  /** Adds a cluster, and a host as its node. Left out, a running sandbox keeps its own. */
  kubernetes?: boolean;
  /** Writes every AWS call to `DIR/calls.jsonl`. */
  recordCalls?: boolean;
  onProgress?(text: string): void;
}

export interface SandboxStatus extends Pick<HostsStatus, 'notice' | 'frontDoor'> {
  dir: string;
  endpoint: string;
  /** Null when the control plane has died. */
  controlPlanePid: number | null;
  /** Null when the hosts have died. */
  isolation: Isolation | null;
  /** The name of its Kubernetes cluster, if one runs. */
  cluster: string | null;
  hosts: (Host & { app: string | null })[];
  services: ServiceStatus[];
}

/** Starts whatever is not running. A new build or policy restarts the control plane, which keeps its state. */
export async function upSandbox(options: UpOptions): Promise<SandboxStatus> {
  const dir = resolve(options.dir);
  const earlier = readSettings(dir);
  const kubernetes = options.kubernetes ?? earlier?.kubernetes ?? false;
  const clusters = kubernetes ? [CLUSTER_NAME] : [];
  const servicesFile = options.services ?? earlier?.servicesFile;
  if (servicesFile !== undefined && options.hosts !== undefined) {
    const remedy = 'Set "replicas" in that file. To run the shop, run `squall sandbox down` and leave out --services.';
    throw new SandboxRefusal(`--hosts counts the shop's hosts, and this sandbox runs ${servicesFile}.`, remedy);
  }
  const serviceSet = servicesFile === undefined ? undefined : loadServices(servicesFile);
  const source = policySource(
    options.config ?? (earlier && join(dir, POLICY_FILE)),
    sandboxPolicy(clusters, Boolean(serviceSet)),
  );
  const { policy, problems } = parsePolicy(source);
  if (!policy) throw new SandboxRefusal(`${source.file} is not a valid policy.`, undefined, problems);
  const settings: Settings = {
    ...(earlier ?? (await claimFolder(dir, source.text))),
    recordCalls: options.recordCalls ?? earlier?.recordCalls ?? false,
    topics: Object.values(policy.channels).flatMap((channel) => (channel.kind === 'sns' ? [channel.topicArn] : [])),
    kubernetes,
    servicesFile: servicesFile && resolve(servicesFile),
    assemblyKey: assemblyKey(source.text, clusters),
  };
  try {
    const changed = settings.assemblyKey !== earlier?.assemblyKey;
    const hostsStarted = await ensureHosts(dir, settings.port, { ...options, kubernetes }, serviceSet);
    // The file may have moved without a change to its services.
    writeSettings(dir, { ...(readSettings(dir) as Settings), servicesFile: settings.servicesFile });
    if (changed || hostsStarted || settings.recordCalls !== earlier?.recordCalls) await stopControlPlane(dir);
    if (changed) {
      options.onProgress?.('Synthesising the stack');
      await installAssembly(dir, source.text, clusters);
      writeFileSync(join(dir, POLICY_FILE), source.text);
    }
    if (!controlPlanePid(dir)) {
      options.onProgress?.('Starting the local AWS');
      await startControlPlane(dir, settings);
    }
  } catch (error) {
    if (!earlier) await downSandbox(dir);
    else if (error instanceof ServiceError && !(await findHosts(dir))) await stopControlPlane(dir);
    throw error instanceof ClusterUnavailable || error instanceof ServiceError
      ? new SandboxRefusal(error.message)
      : error;
  }
  return (await sandboxStatus(dir)) as SandboxStatus;
}

export async function sandboxStatus(dir: string): Promise<SandboxStatus | undefined> {
  const settings = readSettings(dir);
  if (!settings) return undefined;
  const hosts = await findHosts(dir);
  return {
    dir: resolve(dir),
    endpoint: connectionTo(settings).endpoint,
    controlPlanePid: controlPlanePid(dir) ?? null,
    isolation: hosts?.status.isolation ?? null,
    cluster: hosts?.status.clusterTools ? CLUSTER_NAME : null,
    notice: hosts?.status.notice,
    frontDoor: hosts?.status.frontDoor,
    services: hosts?.status.services ?? [],
    hosts: ((await hosts?.list()) ?? []).map((host) => ({ ...host, app: host.tags.app ?? null })),
  };
}

/** Ends every process and removes what the sandbox wrote. False when the folder holds no sandbox. */
export async function downSandbox(dir: string): Promise<boolean> {
  if (!readSettings(dir)) return false;
  await stopControlPlane(dir);
  await stopHosts(dir);
  for (const name of readdirSync(dir))
    if (SANDBOX_FILES.test(name)) rmSync(join(dir, name), { recursive: true, force: true });
  return true;
}

function policySource(file: string | undefined, defaultText: string): SourceFile {
  if (file === undefined) return { file: POLICY_FILE, text: defaultText };
  try {
    return readSource(file);
  } catch (error) {
    throw new SandboxRefusal(`Cannot read ${file}: ${(error as Error).message}`, 'Give the path of a squall.yaml.');
  }
}

async function claimFolder(dir: string, policyText: string): Promise<Settings> {
  if (existsSync(dir) && readdirSync(dir).some((name) => SANDBOX_FILES.test(name))) {
    const remedy = 'Set SQUALL_SANDBOX to a new or empty folder.';
    throw new SandboxRefusal(`${dir} holds files that a sandbox would overwrite.`, remedy);
  }
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const secret = randomBytes(32).toString('hex');
  const settings: Settings = {
    format: 1,
    port: await findFreePort('127.0.0.1'),
    secret,
    recordCalls: false,
    topics: [],
  };
  writeFileSync(join(dir, POLICY_FILE), policyText);
  writeSettings(dir, settings);
  return settings;
}
