import type { Instance } from '../ports/fleet.ts';
import type { Uses } from '../ports/services.ts';
import { toTarget } from '../targets/hosts.ts';
import { isProtected, OPT_IN_TAG } from '../targets/rules.ts';
import { appsOfTargets, type Target } from '../targets/target.ts';
import type { Template } from '../template/template.ts';
import { isGenerated } from '../traffic/experiment/protocol.ts';
import { apiUseOf } from './api-step.ts';
import { probesOwnHost } from './duties.ts';
import { refused } from './outcomes.ts';
import type { Outcome, Plan } from './run.ts';

const MOST_CANDIDATES = 50;

/** The untouched host that runs the guards while a fault has no agent. */
export async function chooseWatcher(
  spec: Template,
  chooseHost: () => Promise<Target | undefined>,
): Promise<Target | Outcome | undefined> {
  if (spec.mode === 'observe' || spec.guards.length === 0 || !spec.steps.some(apiUseOf)) return undefined;
  if (spec.guards.some(probesOwnHost)) {
    return refused(
      'no-watcher',
      "A guard on the target's own address cannot hold while the target is down. Guard the service's front door",
    );
  }
  return (
    (await chooseHost()) ??
    refused(
      'no-watcher',
      `The guards need an untouched host to run on, online and tagged ${OPT_IN_TAG}=inject, and there is none`,
    )
  );
}

/** For guards and replays: a host of the same service sees what its peers see. */
function rankAsPeer({ app }: Target, targets: Target[]): number {
  return Number(appsOfTargets(targets).includes(app));
}

/** For generated traffic: a host of no service, then of another service, and then one outside the targets' zones. */
function rankAsClient(host: Target, targets: Target[]): number {
  const serviceRank = host.app ? 1 - rankAsPeer(host, targets) : 2;
  return 2 * serviceRank + Number(targets.every(({ zone }) => zone !== host.zone));
}

/** The host that is not a target and runs the guards, the traffic or both. */
export async function chooseUntouched(
  s: Uses<'commands' | 'policy'>,
  spec: Template,
  untouched: Instance[],
  targets: Target[],
  nodeIds: Set<string>,
): Promise<Target | undefined> {
  const mayWatch = ({ id, tags }: Instance): boolean =>
    tags[OPT_IN_TAG] === 'inject' || (tags[OPT_IN_TAG] === 'pods' && nodeIds.has(id));
  const probeHostIds = new Set(untouched.filter(({ tags }) => tags.role === 'probe' && !tags.app).map(({ id }) => id));
  const rankByService = isGenerated(spec.traffic) ? rankAsClient : rankAsPeer;
  // Only the cluster's own nodes reach its Services. After those comes a host that is tagged for this job.
  const getRank = (host: Target): number =>
    (nodeIds.has(host.id) ? 20 : 0) + (probeHostIds.has(host.id) ? 10 : 0) + rankByService(host, targets);
  const candidates = untouched
    .filter((host) => mayWatch(host) && !isProtected(host, s.policy.protectedTags))
    .map(toTarget)
    .map((host) => ({ host, rank: getRank(host) }))
    .sort((a, b) => b.rank - a.rank)
    .map(({ host }) => host)
    .slice(0, MOST_CANDIDATES);
  const online = candidates.length > 0 ? await s.commands.online(candidates.map(({ id }) => id)) : [];
  return candidates.find(({ id }) => online.includes(id));
}

/** One host does both jobs. It is locked like a target, since another run's fault on it would be taken for a weakness of this service. */
export function helperHosts({ watcher, replay }: Pick<Plan, 'watcher' | 'replay'>): Target[] {
  const host = watcher ?? replay?.host;
  return host ? [host] : [];
}
