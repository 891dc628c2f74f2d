import { ec2Fleet } from '../shared/aws/fleet.ts';
import { tagHosts } from '../shared/aws/tag-hosts.ts';
import type { Instance } from '../shared/ports/fleet.ts';
import { counted } from '../shared/report/words.ts';
import { awsSettings } from './aws-settings.ts';
import { explainAwsError } from './connect.ts';
import { badInput } from './errors.ts';
import { emit } from './output.ts';
import { table } from './table.ts';

export interface EnableOptions {
  app?: string;
  mode: 'inject' | 'observe';
  dryRun?: boolean;
}

async function find(ids: string[], app?: string): Promise<Instance[]> {
  if (ids.length > 0 === (app !== undefined)) throw badInput('Give instance ids or --app, but not both.');
  const fleet = ec2Fleet(awsSettings());
  const found = await (app === undefined ? fleet.byId(ids) : fleet.running({ app: [app] }));
  const missing = ids.filter((id) => !found.some((instance) => instance.id === id));
  const what = app === undefined ? `instance ${missing.join(', ')}` : `running instance tagged app=${app}`;
  if (missing.length > 0 || found.length === 0)
    throw badInput(`There is no ${what}. Nothing was tagged.`, 'Check the region.');
  return found;
}

/** Opting in takes the user's own right to tag hosts: the stack has none, so it cannot widen its own reach. */
export async function enableHosts(ids: string[], { app, mode, dryRun = false }: EnableOptions): Promise<void> {
  try {
    const hosts = (await find(ids, app)).map(({ id, tags }) => ({ id, app: tags.app ?? '', was: tags.squall ?? null }));
    const changed = hosts.filter(({ was }) => was !== mode).map(({ id }) => id);
    if (!dryRun) await tagHosts(awsSettings(), changed, 'squall', mode);
    emit({ mode, dryRun, hosts, changed }, () => [
      ...table(
        ['host', 'app', 'was'],
        hosts.map(({ id, app, was }) => [id, app, was ?? 'not opted in']),
      ),
      `${dryRun ? 'Would tag' : 'Tagged'} ${counted(changed.length, 'host')} squall=${mode}. Hosts launched later need the tag in their launch template.`,
    ]);
  } catch (error) {
    throw explainAwsError(error);
  }
}
