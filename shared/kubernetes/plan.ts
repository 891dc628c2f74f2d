import type { Instance } from '../ports/fleet.ts';
import type { Uses } from '../ports/services.ts';
import { refused } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import { mapAtOnce } from '../store/batches.ts';
import type { Candidates } from '../targets/rules.ts';
import { type PodPlace, type Target, withEvicted } from '../targets/target.ts';
import type { Selector, Template } from '../template/template.ts';
import { clusterCandidates } from './candidates.ts';
import { namespaceRefusal } from './namespaces.ts';
import { podTarget, type Survey, surveyCluster, unanswered } from './survey.ts';

type Reading = Uses<'kubernetes' | 'policy'>;

export interface InClusters {
  candidates: Map<Selector, Candidates>;
  /** Every running pod that has opted in. */
  pods: Target[];
  /** The instances under the clusters' nodes. */
  nodeIds: Set<string>;
}

/** What the template's selectors find in the clusters that they name. With none, it calls nothing. */
export async function findInClusters(s: Reading, spec: Template, fleet: Instance[]): Promise<InClusters | Outcome> {
  const names = [...new Set(spec.targets.flatMap(({ cluster }) => cluster ?? []))];
  const surveys: Survey[] = [];
  for (const survey of await mapAtOnce(names, (cluster) => surveyCluster(s, spec.mode, cluster))) {
    if ('verdict' in survey) return survey;
    surveys.push(survey);
  }
  const instances = new Map(fleet.map((instance) => [instance.id, instance]));
  const candidates = new Map<Selector, Candidates>();
  for (const selector of spec.targets) {
    const survey = surveys.find(({ cluster }) => cluster === selector.cluster);
    const found = survey && clusterCandidates(selector, { policy: s.policy, spec, survey, instances });
    if (found && 'verdict' in found) return found;
    if (found) candidates.set(selector, found);
  }
  return {
    candidates,
    pods: surveys.flatMap((survey) => survey.pods.map((pod) => podTarget(survey, pod))),
    nodeIds: new Set(surveys.flatMap(({ nodes }) => [...nodes.values()].flatMap(({ instanceId }) => instanceId ?? []))),
  };
}

export function podsAmong(targets: Target[]): PodPlace[] {
  return withEvicted(targets).flatMap(({ pod }) => pod ?? []);
}

/** Asked when planning and again before each step: whether these pods are still opted in, and none is being rolled out. */
export async function podsRefusal(s: Reading, mode: Template['mode'], pods: PodPlace[]): Promise<Outcome | undefined> {
  const groups = Map.groupBy(pods, ({ cluster, namespace }) => `${cluster}/${namespace}`);
  const refusals = await mapAtOnce([...groups.values()], async (group) => {
    const { cluster, namespace } = group[0] as PodPlace;
    try {
      const [namespaces, workloads] = await Promise.all([
        s.kubernetes.namespaces(cluster),
        s.kubernetes.workloads(cluster, namespace),
      ]);
      const rolling = workloads.find(
        ({ name, rollingOut }) => rollingOut && group.some((pod) => pod.workload === name),
      );
      return (
        namespaceRefusal(s.policy, mode, { cluster, namespaces }, namespace) ??
        (rolling && refused('deploying', `${rolling.name} in ${cluster}/${namespace} is being rolled out`))
      );
    } catch (error) {
      return unanswered(cluster, error);
    }
  });
  return refusals.find(Boolean);
}
