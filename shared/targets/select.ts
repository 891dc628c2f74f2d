import { counted, refused } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import type { Selector } from '../template/template.ts';
import { type HostChoice, hostCandidates } from './hosts.ts';
import type { Candidates } from './rules.ts';
import { countsOf, samplingOrder } from './sample.ts';
import { hostOf, type Target, withEvicted } from './target.ts';

export interface Choice extends HostChoice {
  seed: string;
  /** Why a host or pod cannot be used just now. Sampling passes over these; naming one is refused. */
  unavailable: Map<string, Outcome>;
  /** Nodes with a pod that another run holds. Their other pods stay available, and they themselves do not. */
  carrying?: Map<string, Outcome>;
  /** What each selector that names a cluster found there. */
  inClusters?: Map<Selector, Candidates>;
}

function obstacleTo(target: Target, { unavailable, carrying }: Choice): Outcome | undefined {
  const around = target.pod ? unavailable.get(hostOf(target)) : carrying?.get(target.id);
  return withEvicted([target]).flatMap(({ id }) => unavailable.get(id) ?? [])[0] ?? around;
}

/** One selector's targets for each step of its ramp. */
function selectOne(selector: Selector, choice: Choice): Target[][] | Outcome {
  const found = selector.cluster === undefined ? hostCandidates(selector, choice) : choice.inClusters?.get(selector);
  if (!found) throw new Error(`The cluster ${selector.cluster} was not read`);
  if ('verdict' in found) return found;

  const pool = samplingOrder(found.targets, selector, choice.seed);
  const counts = countsOf(selector.amount, pool.length);
  const most = Math.max(...counts);
  if (most > pool.length) {
    const have = `${counted(pool.length, found.noun)} with ${found.words}`;
    return refused('too-few-targets', `The template asks for ${most}, and can choose from ${have}`);
  }
  const obstacles = pool.map((target) => found.unfit?.get(target.id) ?? obstacleTo(target, choice));
  const free = pool.filter((_, at) => !obstacles[at]);
  const obstacle = obstacles.find(Boolean);
  return obstacle && most > free.length ? obstacle : counts.map((count) => free.slice(0, count));
}

/** A run puts one fault on a target, so two selectors may not reach it in different ways. */
function overlapOf(chosen: Target[]): Outcome | undefined {
  const byId = new Map(chosen.map((target) => [target.id, target]));
  const twice = chosen.find(({ id, container }) => byId.get(id)?.container?.id !== container?.id);
  if (twice) return refused('overlap', `Two selectors choose ${twice.id}, but not the same container of it`);
  const pod = chosen.find(({ hostId }) => hostId !== undefined && byId.has(hostId));
  return pod && refused('overlap', `The template chooses both the pod ${pod.id} and its node, ${pod.hostId}`);
}

/** The targets of each step of the ramp. Each includes the last's, and steps of the same size are merged. */
export function selectStages(selectors: Selector[], choice: Choice): Target[][] | Outcome {
  const ramps: Target[][][] = [];
  for (const selector of selectors) {
    const ramp = selectOne(selector, choice);
    if (!Array.isArray(ramp)) return ramp;
    ramps.push(ramp);
  }
  const stages: Target[][] = [];
  const sofar = new Map<string, Target>();
  for (let stage = 0; ramps.some((ramp) => stage < ramp.length); stage++) {
    for (const target of ramps.flatMap((ramp) => ramp[stage] ?? [])) sofar.set(target.id, target);
    if (sofar.size > (stages.at(-1)?.length ?? 0)) stages.push([...sofar.values()]);
  }
  if (stages.length === 0) return refused('empty-selector', 'The template has no target');
  return overlapOf(ramps.flat(2)) ?? stages;
}
