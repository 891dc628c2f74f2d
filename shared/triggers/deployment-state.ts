import type { DeploymentEvent } from '../../events/deployment.ts';
import type { Policy } from '../policy/policy.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import type { Run } from '../run/run.ts';
import { update } from '../store/update.ts';
import type { DeploymentRef, DeploymentSource } from '../template/template.ts';

/** Events are best effort, so a deployment that has been silent this long counts as over. */
export const LONGEST_DEPLOYMENT_MS = 3 * 3_600_000;
const MOST_REMEMBERED = 200;
const SOURCES: DeploymentSource[] = ['codedeploy', 'codepipeline', 'ecs', 'cloudformation', 'custom'];

/** Only the latest time of each kind is kept, so neither duplicates nor the order of arrival matter. */
interface Deployment extends Pick<DeploymentEvent, 'source' | 'application' | 'group' | 'id' | 'rollback'> {
  started?: number;
  succeeded?: number;
  failed?: number;
}

interface History {
  format: 1;
  deployments: Deployment[];
}

function historyKey({ source, application }: DeploymentRef): Key {
  return { partition: `deployments#${source}#${application}`, sort: 'recent' };
}

function lastHeard({ started = 0, succeeded = 0, failed = 0 }: Deployment): number {
  return Math.max(started, succeeded, failed);
}

function underWay(deployments: Deployment[], now: number): Deployment[] {
  return deployments.filter(({ started, succeeded = 0, failed = 0, group }) => {
    if (started === undefined || started <= Math.max(succeeded, failed)) return false;
    const overtaken = deployments.some(
      (other) => other.group === group && other.succeeded !== undefined && (other.started ?? 0) > started,
    );
    return !overtaken && now - started < LONGEST_DEPLOYMENT_MS;
  });
}

/** A pipeline without a group means the whole execution; its stages end long before it does. */
export function refersTo(ref: DeploymentRef, deployment: DeploymentRef): boolean {
  if (ref.source !== deployment.source || ref.application !== deployment.application) return false;
  return ref.group === deployment.group || (ref.group === undefined && ref.source !== 'codepipeline');
}

/** Gives what is now known of the event's deployment. */
export async function noteDeployment(s: Uses, event: DeploymentEvent): Promise<Deployment> {
  const { source, application, group, id, state, at } = event;
  const isThisOne = (known: Deployment): boolean => known.id === id && known.group === group;
  let noted: Deployment = { source, application, group, id };
  await update<History>(s, historyKey(event), (history) => {
    const deployments = history?.deployments ?? [];
    const known = deployments.find(isThisOne) ?? { source, application, group, id };
    noted = { ...known, [state]: Math.max(known[state] ?? 0, at), rollback: known.rollback || event.rollback };
    const all = [noted, ...deployments.filter((other) => !isThisOne(other))];
    return { format: 1, deployments: all.sort((a, b) => lastHeard(b) - lastHeard(a)).slice(0, MOST_REMEMBERED) };
  });
  return noted;
}

/** An app for which the policy lists no deployments is deployed by whatever has its name. */
function deploymentsOfApp(policy: Policy, app: string): DeploymentRef[] {
  const listed = policy.apps[app]?.deployments ?? [];
  return listed.length > 0 ? listed : SOURCES.map((source) => ({ source, application: app }));
}

async function knownDeployments(
  { table }: Uses,
  refs: DeploymentRef[],
  choose: (history: Deployment[]) => Deployment[],
): Promise<Deployment[]> {
  const found = await Promise.all(
    refs.map(async (ref) => {
      const history = await table.get<History>(historyKey(ref));
      return choose(history?.value.deployments ?? []).filter((deployment) => refersTo(ref, deployment));
    }),
  );
  return found.flat();
}

/** Says which deployment of the run's services is under way, leaving out the one that a pipeline gate runs in. */
export async function deploymentInTheWay(
  s: Uses<'policy'>,
  { spec, trigger }: Pick<Run, 'spec' | 'trigger'>,
  apps: string[],
): Promise<string | undefined> {
  const refs = [
    ...apps.flatMap((app) => deploymentsOfApp(s.policy, app)),
    ...spec.triggers.filter((candidate) => candidate.on === 'deploy'),
  ];
  const ownId = trigger.kind === 'manual' ? trigger.deploymentId : undefined;
  const live = await knownDeployments(s, refs, (deployments) => underWay(deployments, s.clock.now()));
  const first = live.find(({ id }) => id !== ownId);
  return first && `Deployment ${first.id} of ${first.application} (${first.source}) is under way`;
}

/** The app's latest successful deployment up to `at`, among those that are still remembered. */
export async function lastDeploymentBefore(
  s: Uses<'policy'>,
  app: string,
  at: number,
): Promise<{ id: string; application: string; at: number } | undefined> {
  const known = await knownDeployments(s, deploymentsOfApp(s.policy, app), (deployments) => deployments);
  const releases = known.flatMap(({ id, application, succeeded }) =>
    succeeded !== undefined && succeeded <= at ? { id, application, at: succeeded } : [],
  );
  return releases.sort((a, b) => b.at - a.at)[0];
}
