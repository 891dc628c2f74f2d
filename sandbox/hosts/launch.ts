import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { RUNTIME } from '../../shared/documents/runtime.ts';
import { packagePath } from '../../shared/package-path.ts';
import { ClusterUnavailable, installCluster } from '../cluster/install.ts';
import { LOADER_ENV } from '../node-libraries.ts';
import { removeLogs } from '../services/log.ts';
import { assertRunsOnProcessTrees } from '../services/process-trees.ts';
import { bindPublishedPorts } from '../services/publish.ts';
import { hashServices, ServiceError } from '../services/service.ts';
import { loadShopServices } from '../shop/services.ts';
import { hostsFolder } from './call.ts';
import { createCgroups, removeCgroup } from './cgroups.ts';
import { MAX_HOSTS } from './identity.ts';
import { killScope } from './process-scope.ts';
import type { CgroupTree, HostsOptions, Isolation, Settings } from './protocol.ts';
import { retry } from './retry.ts';
import { SYSTEM_PATH } from './tools.ts';

const RECORD = 'supervisor.json';
const HUB = ['--net', '--pid', '--mount', '--uts', '--ipc', '--fork', '--kill-child', '--mount-proc'];

/** What it takes to clean up without the supervisor's help. */
interface SupervisorRecord {
  version: 1;
  pid: number;
  token: string;
  isolation: Isolation;
  cgroups: CgroupTree[];
  /** The pinned version under whose hash the hosts hold the agent's runtime. */
  runtimeVersion?: string;
  /** The hash of the user's services. Absent for the shop. */
  servicesHash?: string;
}

export function readRecord(dir: string): SupervisorRecord {
  return JSON.parse(readFileSync(hostsFolder(dir, RECORD), 'utf8'));
}

const isRoot = (): boolean => process.getuid?.() === 0;
const hubFlags = (): string[] => (isRoot() ? HUB : ['--user', '--map-root-user', ...HUB]);

function checkOptions({ groups }: HostsOptions): void {
  if (process.platform !== 'linux') throw new Error(`The sandbox's hosts need Linux, and this is ${process.platform}.`);
  const total = groups.reduce((sum, { count }) => sum + count, 0);
  if (total > MAX_HOSTS || groups.some(({ count }) => !Number.isInteger(count) || count < 0)) {
    const asked = groups.map(({ count }) => count).join(' + ');
    throw new Error(`Cannot start ${asked} hosts. Ask for a whole number, up to ${MAX_HOSTS} in all.`);
  }
}

export async function launchSupervisor(dir: string, options: HostsOptions): Promise<void> {
  checkOptions(options);
  if (options.groups.some(({ node }) => node)) {
    if (options.isolation === 'processes') throw new ClusterUnavailable('The cluster needs hosts with namespaces.');
    const failure = await launch(dir, options, { isolation: 'namespaces', clusterTools: await installCluster() });
    if (failure) throw new Error(`The sandbox's cluster did not start: ${failure}`);
    return;
  }
  const asProcesses = (why: string): Promise<string | undefined> => {
    const notice = `Hosts are plain process trees, ${why}. Only process faults are offered.`;
    return launch(dir, options, { isolation: 'processes', notice });
  };
  let failure = await (options.isolation === 'processes'
    ? asProcesses('as asked')
    : launch(dir, options, { isolation: 'namespaces' }));
  if (failure && !options.isolation) {
    failure = await asProcesses(`because namespaces do not work here (${failure.split('\n').at(-1)})`);
  }
  if (failure) throw new Error(`The sandbox's hosts did not start: ${failure}`);
}

/** Gives the reason if the hosts did not start, and then leaves nothing behind. */
async function launch(
  dir: string,
  options: HostsOptions,
  chosen: Pick<Settings, 'isolation' | 'notice' | 'clusterTools'>,
): Promise<string | undefined> {
  const serviceSet = options.services ?? loadShopServices();
  if (chosen.isolation === 'processes') await assertRunsOnProcessTrees(serviceSet.services, chosen.notice);
  const published = await bindPublishedPorts(serviceSet.services, chosen.isolation);
  removeLogs(dir);
  mkdirSync(hostsFolder(dir), { recursive: true, mode: 0o700 });
  const token = randomBytes(8).toString('hex');
  const cgroups =
    chosen.isolation === 'namespaces' && isRoot()
      ? createCgroups(`squall-sandbox-${token}`, Boolean(chosen.clusterTools))
      : [];
  const settings: Settings = {
    ...options,
    ...chosen,
    dir: realpathSync(dir),
    token,
    cgroups,
    serviceSet,
    isRoot: isRoot(),
  };

  const supervisor = [process.execPath, packagePath('dist/sandbox/hosts.js'), token];
  // A shell is the hub's pid 1: it reaps orphans, and its exit makes the kernel kill every host.
  const inHub = ['unshare', ...hubFlags(), 'sh', '-c', '"$@"; exit', 'hub', ...supervisor];
  const [program = '', ...args] = chosen.isolation === 'namespaces' ? inHub : supervisor;
  const logPath = hostsFolder(dir, 'log');
  const log = openSync(logPath, 'a');
  const env = { PATH: SYSTEM_PATH, ...LOADER_ENV };
  const child = spawn(program, args, {
    detached: true,
    cwd: '/',
    env,
    stdio: ['pipe', 'pipe', log, ...published.descriptors],
  });
  published.close();
  closeSync(log);
  child.unref();
  let spawnError: string | undefined;
  child.on('error', ({ message }) => (spawnError = message));
  const record: SupervisorRecord = {
    version: 1,
    pid: child.pid ?? 0,
    token,
    isolation: chosen.isolation,
    cgroups,
    runtimeVersion: RUNTIME.version,
    servicesHash: hashServices(options.services),
  };
  writeFileSync(hostsFolder(dir, RECORD), JSON.stringify(record));
  child.stdin?.on('error', () => {}).end(JSON.stringify(settings));

  const output = child.stdout as Readable;
  const { value: reply } = await createInterface({ input: output })[Symbol.asyncIterator]().next();
  output.destroy();
  const { serviceError } = JSON.parse(reply ?? '{}');
  if (reply && !serviceError) return;
  const reason = spawnError ?? (existsSync(logPath) ? readFileSync(logPath, 'utf8').trim() : '');
  await stopSupervisor(dir);
  if (serviceError) throw new ServiceError(serviceError);
  if (!reason) throw new Error("The sandbox's hosts were stopped while they started.");
  return reason;
}

/** A pid can be reused, so the process must also carry the token. A zombie has no command line. */
function isAlive(pid: number | string, token: string): boolean {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(token);
  } catch {
    return false;
  }
}

export async function stopSupervisor(dir: string): Promise<void> {
  if (!existsSync(hostsFolder(dir, RECORD))) return;
  const { pid, token, isolation, cgroups } = readRecord(dir);
  await retry(() => {
    if (!isAlive(pid, token)) return;
    // `unshare` exits only once its pid namespace is empty, so end the hub's pid 1 and wait for that.
    const children = `/proc/${pid}/task/${pid}/children`;
    const hubInit = isolation === 'namespaces' && existsSync(children) && Number(readFileSync(children, 'utf8'));
    process.kill(hubInit || pid, 'SIGKILL');
    throw new Error(`The hosts' supervisor, process ${pid}, does not exit.`);
  });
  if (isolation === 'processes') await killScope(token);
  for (const { path } of cgroups) await retry(() => removeCgroup(path));
  rmSync(hostsFolder(dir), { recursive: true, force: true });
}
