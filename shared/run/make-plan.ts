import { findInClusters, podsAmong, podsRefusal } from '../kubernetes/plan.ts';
import type { Instance } from '../ports/fleet.ts';
import type { Uses } from '../ports/services.ts';
import { toTarget } from '../targets/hosts.ts';
import { misfitsOf, needsAgent } from '../targets/needs.ts';
import { OPT_IN_TAG, OPT_IN_VALUES } from '../targets/rules.ts';
import { type Choice, selectStages } from '../targets/select.ts';
import { appsOfTargets, hostOf, serviceLocks, serviceOf, type Target, withEvicted } from '../targets/target.ts';
import type { FaultUse, Template } from '../template/template.ts';
import { planTraffic } from '../traffic/experiment/plan.ts';
import { estimateCost } from './cost.ts';
import { type Counts, countByApp, countOf, limitUses } from './limits.ts';
import type { Live } from './live.ts';
import { databaseLocks, readLocks } from './locks.ts';
import { refused } from './outcomes.ts';
import { resolveArgs } from './resolve-args.ts';
import type { Outcome, Plan, PlannedStep } from './run.ts';
import { chooseUntouched, chooseWatcher, helperHosts } from './watcher.ts';

const MOST_CONTROLS = 20;

export type Planning = Uses<'leases' | 'policy' | 'fleet' | 'commands' | 'kubernetes'>;

export function isOutcome(value: object): value is Outcome {
  return 'verdict' in value;
}

async function heldTargets(s: Uses, live: Live, ownRunId?: string): Promise<Pick<Choice, 'unavailable' | 'carrying'>> {
  const [held, carrying] = [new Map<string, Outcome>(), new Map<string, Outcome>()];
  for (const [id, { value }] of await readLocks(s)) {
    if (value.runId === ownRunId) continue;
    held.set(id, refused('locked', `${id} is locked by ${value.runId}`));
    if (value.hostId)
      carrying.set(value.hostId, refused('locked', `The pod ${id} on ${value.hostId} is locked by ${value.runId}`));
  }
  for (const { id, runId } of Object.values(live.quarantined)) {
    held.set(id, refused('quarantined', `${id} is quarantined: ${runId} could not confirm it clean`));
  }
  return { unavailable: held, carrying };
}

/** Asks SSM only about the sampled hosts, and samples again without those that are offline. */
async function selectOnline(s: Planning, spec: Template, choice: Choice): Promise<Target[][] | Outcome> {
  const online = new Set<string>();
  for (;;) {
    const stages = selectStages(spec.targets, choice);
    if (isOutcome(stages) || !needsAgent(spec)) return stages;
    const unasked = [...new Set(stages.at(-1)?.map(hostOf))].filter((id) => !online.has(id));
    if (unasked.length === 0) return stages;
    for (const id of await s.commands.online(unasked)) online.add(id);
    for (const id of unasked.filter((asked) => !online.has(asked))) {
      choice.unavailable.set(id, refused('host-unreachable', `The SSM Agent on ${id} is not online`));
    }
  }
}

function stepsOf(faultSteps: FaultUse[][], stages: Target[][], serviceSizes: Counts): PlannedStep[] {
  return stages.flatMap((targets) => {
    const shares = Object.entries(countByApp(targets)).map(
      ([app, count]) => count / Math.max(count, countOf(serviceSizes, app)),
    );
    return faultSteps.map((faults) => ({
      faults,
      durationMs: Math.max(...faults.map(({ durationMs }) => durationMs)),
      targetIds: targets.map(({ id }) => id),
      radiusPercent: Math.round(1000 * Math.max(...shares)) / 10,
    }));
  });
}

/** A service's hosts count whether or not they opted in, since all of them share its load. */
async function serviceMembers(s: Planning, fleet: Instance[], pods: Target[], targets: Target[]): Promise<Target[]> {
  const services = new Set(withEvicted(targets).map(serviceOf));
  const named = [...new Set(targets.flatMap(({ app, pod }) => (app && !pod ? app : [])))].sort();
  const hosts = [...fleet, ...(named.length > 0 ? await s.fleet.running({ app: named }) : [])].map(toTarget);
  const nodes = targets.filter(({ node }) => node);
  const members = new Map([...nodes, ...hosts, ...pods].map((member) => [member.id, member]));
  return [...members.values()].filter((member) => services.has(serviceOf(member)));
}

function countByCluster(pods: Target[]): Counts {
  const groups = Map.groupBy(pods, ({ pod }) => pod?.cluster);
  return Object.fromEntries([...groups].map(([cluster, members]) => [cluster, members.length]));
}

/** Reads, and changes nothing. A plan over a limit is still returned, with that limit marked. */
export async function makePlan(s: Planning, spec: Template, live: Live, runId?: string): Promise<Plan | Outcome> {
  const [misfit] = misfitsOf(spec);
  if (misfit) return refused('unsupported', `${misfit.message}. ${misfit.remedy}`);
  const seed = spec.seed ?? s.random.id();
  const [fleet, held] = await Promise.all([
    s.fleet.running({ [OPT_IN_TAG]: OPT_IN_VALUES }),
    heldTargets(s, live, runId),
  ]);
  const found = await findInClusters(s, spec, fleet);
  if (isOutcome(found)) return found;
  const { protectedTags } = s.policy;
  const choice = { ...held, fleet, seed, mode: spec.mode, protectedTags, inClusters: found.candidates };
  const stages = await selectOnline(s, spec, choice);
  if (isOutcome(stages)) return stages;

  const targets = stages.at(-1) ?? [];
  const touched = new Set(withEvicted(targets).map(({ id }) => id));
  const isUntouched = ({ id }: { id: string }): boolean => !touched.has(id) && !held.unavailable.has(id);
  const peers = await serviceMembers(s, fleet, found.pods, targets);
  const unsettled = await podsRefusal(s, spec.mode, podsAmong(peers));
  if (unsettled) return unsettled;
  // A node that opted in by its label alone is in no list of instances.
  const fleetSize = new Set([...fleet, ...targets.filter(({ node }) => node)].map(({ id }) => id)).size;
  const sizes = { serviceSizes: countByApp(peers), fleetSize, clusterSizes: countByCluster(found.pods) };
  const faultSteps = await Promise.all(spec.steps.map((uses) => Promise.all(uses.map((use) => resolveArgs(s, use)))));
  const unresolved = faultSteps.flat().find(isOutcome);
  if (unresolved) return unresolved;
  const steps = stepsOf(faultSteps as FaultUse[][], stages, sizes.serviceSizes);
  const apps = appsOfTargets(targets);
  const chooseHelper = (): Promise<Target | undefined> =>
    chooseUntouched(s, spec, fleet.filter(isUntouched), targets, found.nodeIds);
  const watcher = await chooseWatcher(spec, chooseHelper);
  if (watcher && isOutcome(watcher)) return watcher;
  const replay = await planTraffic(s, spec, apps, async () => watcher ?? chooseHelper());
  if (replay && isOutcome(replay)) return replay;
  const compared = new Set(targets.map(serviceOf));
  return {
    seed,
    targets,
    controls: peers.filter((peer) => isUntouched(peer) && compared.has(serviceOf(peer))).slice(0, MOST_CONTROLS),
    watcher,
    replay,
    steps,
    locks: [
      ...serviceLocks(targets).map((service) => `service:${service}`),
      ...[...targets, ...helperHosts({ watcher, replay })].map(({ id, pod }) => `${pod ? 'pod' : 'host'}:${id}`).sort(),
      ...databaseLocks(spec),
    ],
    limits: limitUses(s.policy, spec, { targets, ...sizes }),
    ...sizes,
    durationMs: steps.reduce((sum, step) => sum + step.durationMs + spec.restMs, spec.baselineMs - spec.restMs),
    estimatedCostUsd: estimateCost(spec, steps),
  };
}
