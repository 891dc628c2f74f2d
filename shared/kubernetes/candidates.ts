import type { Policy } from '../policy/policy.ts';
import type { Instance } from '../ports/fleet.ts';
import type { ClusterNode, Pod } from '../ports/kubernetes.ts';
import { refused, someOf } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import { containerOf } from '../targets/hosts.ts';
import { faultsOf, needsAgent } from '../targets/needs.ts';
import {
  type Candidates,
  describeSelector,
  hasLabels,
  hasOptedIn,
  isProtected,
  OPT_IN_TAG,
  optInsFor,
  optInWords,
} from '../targets/rules.ts';
import { clusterTargetId, type Target } from '../targets/target.ts';
import type { Selector, Template } from '../template/template.ts';
import { namespaceRefusal } from './namespaces.ts';
import { labelledApp, podTarget, type Survey } from './survey.ts';

export interface ClusterChoice {
  policy: Policy;
  spec: Template;
  survey: Survey;
  /** The running instances that have the opt-in tag, by id. */
  instances: Map<string, Instance>;
}

/** Families whose faults change the network namespace, which a host-network pod shares with its node. */
const ON_THE_NETWORK = ['network', 'http', 'traffic'];

function agentRefusal(node: ClusterNode): Outcome | undefined {
  if (node.kind === 'linux' && node.instanceId) return undefined;
  const why =
    node.kind === 'linux'
      ? 'has no EC2 instance in its providerID'
      : `is a ${node.kind} node, which gives Run Command no Linux host`;
  return refused('unsupported-node', `${node.name} ${why}. Only pod-kill and node-drain work there`);
}

/** Why the agent cannot serve the pods of this node. */
function carrierRefusal(node: ClusterNode, { policy, spec, instances }: ClusterChoice): Outcome | undefined {
  const instance = instances.get(node.instanceId ?? '');
  const unsupported = agentRefusal(node);
  if (unsupported) return unsupported;
  if (!instance || ![...optInsFor(spec.mode), 'pods'].includes(instance.tags[OPT_IN_TAG] ?? '')) {
    return refused(
      'not-opted-in',
      `The instance ${node.instanceId} of the node ${node.name} lacks the tag ${OPT_IN_TAG}=pods`,
    );
  }
  const guarded = isProtected(instance, policy.protectedTags);
  return guarded ? refused('protected', `The policy's protected tags cover the node ${node.name}`) : undefined;
}

function matchesPod(pod: Pod, selector: Selector, { nodes }: Survey): boolean {
  const { namespace, app, workload, pods, zone } = selector;
  return (
    pod.namespace === namespace &&
    (app === undefined || labelledApp(pod) === app) &&
    (workload === undefined || pod.workload === workload) &&
    (pods === undefined || pods.includes(pod.name)) &&
    (selector.nodes === undefined || selector.nodes.includes(pod.node)) &&
    (zone === undefined || nodes.get(pod.node)?.zone === zone) &&
    hasLabels(pod.labels, selector)
  );
}

/** The matches that the policy allows. Something that is named is never passed over. */
function allowedAmong<Match extends { name: string }>(
  matches: Match[],
  named: string[] | undefined,
  isGuarded: (match: Match) => boolean,
  nothing: string,
): Match[] | Outcome {
  const missing = named?.filter((name) => !matches.some((match) => match.name === name)) ?? [];
  if (missing.length > 0)
    return refused(
      'target-missing',
      `Named, but not running or not matching the rest of the selector: ${someOf(missing)}`,
    );
  if (matches.length === 0) return refused('no-targets', nothing);
  const allowed = matches.filter((match) => !isGuarded(match));
  if (allowed.length > 0 && (!named || allowed.length === matches.length)) return allowed;
  return refused(
    'protected',
    `The policy's protected tags cover ${someOf(matches.filter(isGuarded).map(({ name }) => name))}`,
  );
}

function hostNetworkRefusal(pods: Pod[], spec: Template): Outcome | undefined {
  const fault = faultsOf(spec).find(({ family, type }) => ON_THE_NETWORK.includes(family) || type === 'pod-failure');
  const shared = pods.filter(({ hostNetwork }) => hostNetwork).map(({ name }) => name);
  if (!fault || shared.length === 0) return undefined;
  return refused(
    'host-network',
    `${fault.type} would hit the whole node, whose network is used by ${someOf(shared)}. Narrow the selector`,
  );
}

function podCandidates(selector: Selector, namespace: string, choice: ClusterChoice): Candidates | Outcome {
  const { policy, spec, survey } = choice;
  const closed = namespaceRefusal(policy, spec.mode, survey, namespace);
  if (closed) return closed;
  const words = [`namespace=${namespace}`, describeSelector(selector)].filter(Boolean).join(', ');
  const pods = allowedAmong(
    survey.pods.filter((pod) => matchesPod(pod, selector, survey)),
    selector.pods,
    ({ labels }) => isProtected({ tags: labels }, policy.protectedTags),
    `No running pod of ${survey.cluster} has ${words}`,
  );
  if (!Array.isArray(pods)) return pods;

  const [byAgent, kills] = [needsAgent(spec), faultsOf(spec).some(({ family }) => family === 'kubernetes')];
  const unfit = new Map<string, Outcome>();
  const targets = pods.map((pod): Target => {
    const target = podTarget(survey, pod);
    const node = survey.nodes.get(pod.node);
    const container = pod.containers.find(({ name }) => name === (selector.container ?? name));
    const obstacle = (): Outcome | undefined => {
      if (!node?.ready || pod.readySince === undefined) return refused('not-ready', `The pod ${pod.name} is not ready`);
      if (kills && !pod.workload)
        return refused('unsupported', `Nothing would replace ${pod.name}, which belongs to no workload`);
      if (kills && pod.workload?.startsWith('node/'))
        return refused('unsupported', `${pod.name} is a static pod, which goes on running when the API removes it`);
      if (!byAgent) return undefined;
      if (container?.id) return carrierRefusal(node, choice);
      const names = pod.containers.map(({ name }) => name).join(', ');
      return refused(
        'no-container',
        `${pod.name} has no running container ${selector.container}. Its containers are ${names}`,
      );
    };
    const why = obstacle();
    if (why) unfit.set(target.id, why);
    return byAgent && container?.id
      ? { ...target, container: { ...containerOf(container.id), name: container.name } }
      : target;
  });
  return hostNetworkRefusal(pods, spec) ?? { targets, noun: 'pod', words, unfit };
}

/** A drain leaves alone what has not opted in, what nothing would replace, and what belongs to its node. */
function evictable({ policy, survey }: ClusterChoice): Map<string, Pod[]> {
  const movable = survey.pods.filter(({ workload }) => workload && !/^(daemonset|node)\//.test(workload));
  return Map.groupBy(
    movable.filter(({ labels }) => !isProtected({ tags: labels }, policy.protectedTags)),
    ({ node }) => node,
  );
}

function nodeCandidates(selector: Selector, choice: ClusterChoice): Candidates | Outcome {
  const { policy, spec, survey, instances } = choice;
  const { cluster } = survey;
  const byAgent = needsAgent(spec);
  const tagsOf = (node: ClusterNode): Record<string, string> => instances.get(node.instanceId ?? '')?.tags ?? {};
  // IAM lets a command through by the instance's tag alone.
  const optedIn = (node: ClusterNode): boolean =>
    hasOptedIn(tagsOf(node), spec.mode) || hasOptedIn(node.labels, spec.mode);
  const words = [describeSelector(selector), `the tag or label ${optInWords(spec.mode)}`].filter(Boolean).join(' and ');
  const nodes = allowedAmong(
    [...survey.nodes.values()].filter(
      (node) =>
        optedIn(node) &&
        hasLabels(node.labels, selector) &&
        (selector.nodes?.includes(node.name) ?? true) &&
        (selector.zone ?? node.zone) === node.zone,
    ),
    selector.nodes,
    (node) => [tagsOf(node), node.labels].some((tags) => isProtected({ tags }, policy.protectedTags)),
    `No node of ${cluster} has ${words}`,
  );
  if (!Array.isArray(nodes)) return nodes;

  const drains = faultsOf(spec).some(({ family }) => family === 'kubernetes') ? evictable(choice) : undefined;
  const obstacle = (node: ClusterNode): Outcome | undefined => {
    if (!node.ready) return refused('not-ready', `The node ${node.name} is not ready`);
    if (drains && node.cordonedBy) return refused('cordoned', `The node ${node.name} is already cordoned`);
    if (drains && !drains.has(node.name))
      return refused(
        'no-targets',
        `The node ${node.name} runs no pod that a drain may evict, so it would test nothing`,
      );
    if (!byAgent) return undefined;
    const untagged = refused(
      'not-opted-in',
      `The instance ${node.instanceId} of the node ${node.name} lacks the tag ${optInWords(spec.mode)}`,
    );
    return agentRefusal(node) ?? (hasOptedIn(tagsOf(node), spec.mode) ? undefined : untagged);
  };
  const unfit = new Map<string, Outcome>();
  const targets = nodes.map((node): Target => {
    const { name, zone, address, instanceId: id = clusterTargetId(cluster, name) } = node;
    const why = obstacle(node);
    if (why) unfit.set(id, why);
    const evicts = drains && (drains.get(name) ?? []).map((pod) => podTarget(survey, pod));
    return { id, app: tagsOf(node).app ?? '', zone, address, node: { cluster, name, evicts } };
  });
  return { targets, noun: 'node', words, unfit };
}

export function clusterCandidates(selector: Selector, choice: ClusterChoice): Candidates | Outcome {
  const { namespace } = selector;
  return namespace === undefined ? nodeCandidates(selector, choice) : podCandidates(selector, namespace, choice);
}
