import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { quote } from 'shlex';
import { kubectlCommand } from '../../sandbox/cluster/kubectl.ts';
import { sandboxFolder } from '../../sandbox/folder.ts';
import { findHosts, type Host, type ServiceStatus } from '../../sandbox/hosts/client.ts';
import { MAX_HOSTS } from '../../sandbox/hosts/identity.ts';
import { downSandbox, type SandboxStatus, sandboxStatus, upSandbox } from '../../sandbox/life-cycle.ts';
import { SandboxRefusal } from '../../sandbox/refusal.ts';
import { sandboxDown } from '../aws-settings.ts';
import { badInput, EXIT } from '../errors.ts';
import { createIntegerReader } from '../options.ts';
import { emit, isJson, note, style } from '../output.ts';
import { table } from '../table.ts';

function formatService({ name, host, port, publish }: ServiceStatus): string[] {
  return publish ? [`Service ${name} is at 127.0.0.1:${publish}, and on the hosts at ${host}:${port}.`] : [];
}

/** A service's name selects its first replica. */
function findHost(hosts: Host[], name: string): Host | undefined {
  return hosts.find(({ id, address, service }) => [id, address, service].includes(name));
}

function describe(status: SandboxStatus): string[] {
  const { controlPlanePid, hosts } = status;
  const dead = (part: string): string => style.red(`The ${part} stopped. Run \`squall sandbox up\` to start again.`);
  const rows = hosts.map((host) => [host.id, host.app ?? '', host.service ?? '-', host.address, host.zone, host.state]);
  return [
    controlPlanePid ? `The local AWS is at ${status.endpoint} (process ${controlPlanePid}).` : dead('control plane'),
    status.isolation ? table(['HOST', 'APP', 'SERVICE', 'ADDRESS', 'ZONE', 'STATE'], rows) : dead('hosts'),
    status.services.flatMap(formatService),
    status.cluster
      ? [
          `The cluster "${status.cluster}" runs the shop in the namespace "shop". See it with \`squall sandbox kubectl -- get pods -A\`.`,
        ]
      : [],
    status.notice ? [style.yellow(status.notice)] : [],
  ].flat();
}

async function up(options: {
  hosts?: number;
  services?: string;
  config?: string;
  kubernetes?: boolean;
  recordCalls?: boolean;
}): Promise<void> {
  const dir = sandboxFolder();
  const status = await upSandbox({ ...options, dir, onProgress: (text) => note(style.dim(text)) }).catch((error) => {
    throw error instanceof SandboxRefusal ? badInput(error.message, error.remedy, error.problems) : error;
  });
  emit(status, () => [...describe(status), '', 'Point squall at it with:', `  export SQUALL_SANDBOX=${quote(dir)}`]);
}

async function showStatus(): Promise<void> {
  const status = await sandboxStatus(sandboxFolder());
  if (!status) throw sandboxDown(sandboxFolder());
  emit(status, () => describe(status));
  if (!status.controlPlanePid || !status.isolation) process.exitCode = EXIT.noResult;
}

async function exec(name: string, argv: string[]): Promise<void> {
  const hosts = await findHosts(sandboxFolder());
  if (!hosts) throw sandboxDown(sandboxFolder());
  const host = findHost(await hosts.list(), name);
  if (!host) throw badInput(`The sandbox has no host for ${name}.`, '`squall sandbox status` lists them.');
  const onOutput = (stream: 'stdout' | 'stderr', data: Buffer): void => void process[stream].write(data);
  const result = await hosts.exec(host.id, argv, isJson() ? {} : { onOutput });
  emit(result, () => []);
  process.exitCode = result.code;
}

async function showLogs(name: string): Promise<void> {
  const status = await sandboxStatus(sandboxFolder());
  if (!status?.isolation) throw sandboxDown(sandboxFolder());
  const logs = status.services.flatMap((service) => {
    const hosts = status.hosts.filter((host) => host.service === service.name);
    return service.logs.flatMap((path, index) => {
      const host = hosts[index];
      if (![service.name, host?.id, host?.address].includes(name)) return [];
      return { service: service.name, host: host?.id ?? null, path, text: readFileSync(path, 'utf8') };
    });
  });
  if (logs.length === 0) {
    const names = status.services.map((service) => service.name).join(', ') || 'none';
    throw badInput(`${name} is not a service or a host that runs one.`, `The sandbox's services: ${names}.`);
  }
  emit({ logs }, () =>
    logs.flatMap(({ service, host, text }) => [
      ...(logs.length > 1 ? [style.bold(`${service} on ${host}`)] : []),
      ...(text ? text.trimEnd().split('\n') : []),
    ]),
  );
}

async function kubectl(args: string[]): Promise<void> {
  const hosts = await findHosts(sandboxFolder());
  if (!hosts) throw sandboxDown(sandboxFolder());
  if (!hosts.status.clusterTools)
    throw badInput('The sandbox has no cluster.', 'Start one with `squall sandbox up --kubernetes`.');
  const { status, error } = spawnSync(...kubectlCommand(hosts, args), { stdio: 'inherit' });
  if (error) throw error;
  process.exitCode = status ?? EXIT.noResult;
}

async function down(): Promise<void> {
  const dir = sandboxFolder();
  const stopped = await downSandbox(dir);
  emit({ stopped }, () => (stopped ? `The sandbox in ${dir} is gone.` : `There was no sandbox in ${dir}.`));
}

export function register(command: Command): void {
  command
    .command('up')
    .description('Start the sandbox in $SQUALL_SANDBOX or .squall/sandbox, or restart a part that died')
    .option('--services <file>', 'run the services of this file in place of the demo shop')
    .option('--hosts <count>', 'how many hosts run the demo shop (default: 4)', createIntegerReader(0, MAX_HOSTS))
    .option('--kubernetes', 'add a real one-node cluster that runs the demo shop too; needs root')
    .option('--config <file>', "a squall.yaml to use in place of the sandbox's own")
    .option('--record-calls', 'write every AWS call to calls.jsonl in the folder')
    .action(up);
  command.command('status').description('Show the control plane and the hosts').action(showStatus);
  command
    .command('exec')
    .description('Run a command on a host')
    .argument('<host>', "a host's id or address, or a service's name for its first replica")
    .argument('<command...>', 'the command, after --')
    .action(exec);
  command
    .command('logs')
    .description("Print a service's output")
    .argument('<service>', "a service's name, or the id or address of one of its hosts")
    .action(showLogs);
  command
    .command('kubectl')
    .description("Run kubectl as the administrator of the sandbox's cluster")
    .argument('<args...>', "kubectl's arguments, after --")
    .action(kubectl);
  command.command('down').description('Stop the sandbox and remove its state').action(down);
}
