import { ssmPreparer } from '../shared/aws/host-commands.ts';
import { systemClock } from '../shared/aws/system.ts';
import { awaitResults } from '../shared/hosts/await-results.ts';
import { hostFaults, packagesOf } from '../shared/hosts/tools.ts';
import { HOSTS_PER_COMMAND } from '../shared/ports/commands.ts';
import { inBatches } from '../shared/store/batches.ts';
import { MINUTE } from '../shared/units/duration.ts';
import { awsSettings } from './aws-settings.ts';
import { connect, explainAwsError } from './connect.ts';
import { badInput, EXIT } from './errors.ts';
import { type InspectedHost, inspected } from './inspected-hosts.ts';
import { emit } from './output.ts';
import { table } from './table.ts';

export interface PrepareOptions {
  app?: string;
  fault?: string[];
  dryRun?: boolean;
}

interface Prepared {
  id: string;
  needed: string[];
  installed: string[];
  problems: string[];
}

function needsOf({ id, lacking }: InspectedHost, faults?: string[]): Prepared {
  if (!lacking) return { id, needed: [], installed: [], problems: ['It did not answer. See `squall doctor`.'] };
  const tools = Object.entries(lacking).flatMap(([type, lacked]) => (!faults || faults.includes(type) ? lacked : []));
  // A tool that Squall will not install is worth a mention only when its fault was asked for.
  return { id, needed: [...new Set(tools)].filter((tool) => faults || packagesOf(tool)), installed: [], problems: [] };
}

async function install(documentName: string, hosts: Prepared[]): Promise<void> {
  const preparer = ssmPreparer(awsSettings(), documentName);
  for (const tools of new Set(hosts.map(({ needed }) => needed.join()).filter(Boolean))) {
    const alike = hosts.filter(({ needed }) => needed.join() === tools);
    for (const batch of inBatches(alike, HOSTS_PER_COMMAND)) {
      const commandId = await preparer.prepare(
        batch.map(({ id }) => id),
        tools.split(','),
      );
      const until = Date.now() + 16 * MINUTE;
      const results = await awaitResults(systemClock, preparer, { commandId, hostCount: batch.length, until });
      for (const host of batch) {
        const { state, detail = 'no answer', output = '' } = results.find(({ hostId }) => hostId === host.id) ?? {};
        host.installed = [...output.matchAll(/^installed (\S+)/gm)].map(([, tool = '']) => tool);
        host.problems = [...output.matchAll(/^failed (\S+) ?(.*)/gm)].map(([, tool, why]) => `${tool}: ${why}`);
        if (state !== 'succeeded') host.problems.push(`The command did not finish (${detail})`);
      }
    }
  }
}

export async function prepareHosts(ids: string[], { app, fault, dryRun = false }: PrepareOptions): Promise<void> {
  if (ids.length > 0 === (app !== undefined)) throw badInput('Give instance ids or --app, but not both.');
  const unknown = fault?.find((type) => !hostFaults().some((known) => known.type === type));
  if (unknown) throw badInput(`"${unknown}" is not a fault that runs on a host.`, '`squall faults` lists them.');
  const { call, outputs } = await connect();
  const chosen = (await call('listHosts', { app })).hosts.filter(({ id }) => app !== undefined || ids.includes(id));
  const missing = ids.filter((id) => !chosen.some((host) => host.id === id));
  if (missing.length > 0 || chosen.length === 0) {
    throw badInput(
      `No running host that opted in is ${missing.join(' or ') || `tagged app=${app}`}. Nothing was installed.`,
      'See `squall hosts enable --help`.',
    );
  }

  const hosts = (await inspected(call, chosen, true)).map((host) => needsOf(host, fault));
  if (!dryRun && hosts.some(({ needed }) => needed.length > 0)) {
    await install(outputs.PrepareDocumentName ?? '', hosts).catch((error) => Promise.reject(explainAwsError(error)));
    await inspected(call, chosen, true);
  }
  const rows = hosts.map(({ id, needed, installed, problems }) => [
    id,
    (dryRun ? needed : installed).join(', ') || 'nothing',
    problems.join('; '),
  ]);
  emit({ dryRun, hosts }, () => table(['host', dryRun ? 'would install' : 'installed', 'problems'], rows));
  if (hosts.some(({ problems }) => problems.length > 0)) process.exitCode = EXIT.failed;
}
