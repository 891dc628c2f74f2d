import { type Command, Option } from 'commander';
import type { HostView } from '../../shared/run/fleet-state.ts';
import { connect } from '../connect.ts';
import { badInput } from '../errors.ts';
import { type InspectedHost, inspected } from '../inspected-hosts.ts';
import { reasonOption } from '../options.ts';
import { emit, style } from '../output.ts';
import { table } from '../table.ts';

function stateOf({ quarantined, lockedBy, online }: HostView): string {
  const held = quarantined ? style.red('quarantined') : lockedBy && style.yellow(`in run ${lockedBy}`);
  return [online ? '' : style.red('offline'), held].filter(Boolean).join(', ') || style.green('ready');
}

function abilities({ agentVersion, faults, lacking = {} }: InspectedHost): string[] {
  if (!faults) return ['unknown', 'unknown'];
  const [short, tools] = [Object.keys(lacking), [...new Set(Object.values(lacking).flat())]];
  const named = short.length > 3 ? `${short.length} more` : short.join(', ');
  return [
    agentVersion ?? 'none yet',
    short.length > 0 ? `${faults.length}; ${named} with ${tools.join(', ')}` : `all ${faults.length}`,
  ];
}

async function list({ app }: { app?: string }): Promise<void> {
  const { call } = await connect();
  const hosts = await inspected(call, (await call('listHosts', { app })).hosts);
  const rows = hosts.map((host) => [
    host.id,
    host.app,
    host.zone,
    host.address,
    host.optIn,
    stateOf(host),
    ...abilities(host),
  ]);
  emit(hosts, () =>
    hosts.length > 0
      ? table(['host', 'app', 'zone', 'address', 'opt-in', 'state', 'agent', 'faults'], rows)
      : `No host${app ? ` of ${app}` : ''} has opted in. See \`squall hosts enable --help\`.`,
  );
}

async function release(id: string, { reason }: { reason?: string }): Promise<void> {
  const { released } = await (await connect()).call('releaseHost', { id, reason });
  if (!released) throw badInput(`${id} is not quarantined.`, '`squall status` lists the hosts that are.');
  emit({ id, released }, () => `Released ${id}. Runs may target it again.`);
}

export function register(command: Command): void {
  command
    .command('list')
    .description('List the hosts that opted in, with their agent and the faults that they can run')
    .option('--app <name>', 'only this app')
    .action(list);
  command
    .command('enable')
    .description('Opt hosts in by tagging them, with your own EC2 permissions')
    .argument('[id...]', 'instance ids')
    .option('--app <name>', 'every running instance with this app tag')
    .addOption(new Option('--mode <mode>', 'what runs may do to them').choices(['inject', 'observe']).default('inject'))
    .option('--dry-run', 'list the hosts, and tag none')
    .action(async (ids, options) => (await import('../enable-hosts.ts')).enableHosts(ids, options));
  command
    .command('prepare')
    .description("Install the faults' tools through the hosts' package manager, with your own SSM permissions")
    .argument('[id...]', 'instance ids')
    .option('--app <name>', 'every host with this app tag that opted in')
    .option('--fault <type...>', 'only what these faults need')
    .option('--dry-run', 'list the tools, and install none')
    .action(async (ids, options) => (await import('../prepare-hosts.ts')).prepareHosts(ids, options));
  command
    .command('release')
    .description('End the quarantine of a host that you have checked by hand')
    .argument('<id>', 'the instance id')
    .addOption(reasonOption())
    .action(release);
}
