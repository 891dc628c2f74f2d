import * as z from 'zod';
import type { ClusterNode } from '../../ports/kubernetes.ts';
import type { Uses } from '../../ports/services.ts';
import type { Exposure } from '../../protocol/exposure.ts';
import { mapAtOnce } from '../../store/batches.ts';
import type { PodPlace } from '../../targets/target.ts';
import { MINUTE } from '../../units/duration.ts';
import { apiFault } from '../api.ts';
import { Refusal } from '../fault.ts';
import { type Capacity, capacityAround, capacityRecovery, gracePeriod, graceSecondsOf } from './capacity.ts';

/** Up to three reads and writes, of which the API server may hold the last for a minute. */
const CORDON_LANDS_WITHIN_MS = 3 * MINUTE;
const CORDON_TRIES = 3;

interface Drain {
  cluster: string;
  name: string;
  /** Written on the node with the cordon, so that the undo lifts no other. */
  mark: string;
  pods: PodPlace[];
  capacities: Capacity[];
}

async function nodeOf(
  { kubernetes }: Uses<'kubernetes'>,
  { cluster, name }: Pick<Drain, 'cluster' | 'name'>,
): Promise<ClusterNode | undefined> {
  return (await kubernetes.nodes(cluster, name))[0];
}

function uncordoned(node: ClusterNode | undefined): ClusterNode {
  if (!node) throw new Refusal('target-missing', 'The node has left the cluster');
  if (node.cordonedBy) throw new Refusal('cordoned', 'The node is already cordoned');
  return node;
}

const isOurs = (node: ClusterNode | undefined, { mark }: Drain): boolean =>
  node?.mark === mark && node.cordonedBy === 'squall';

async function stillThere({ kubernetes }: Uses<'kubernetes'>, { cluster, pods }: Drain): Promise<PodPlace[]> {
  const namespaces = [...new Set(pods.map(({ namespace }) => namespace))];
  const listed = await mapAtOnce(namespaces, (namespace) => kubernetes.pods(cluster, namespace));
  const running = new Set(listed.flat().flatMap(({ uid, running }) => (running ? uid : [])));
  return pods.filter(({ uid }) => running.has(uid));
}

export const nodeDrain = apiFault({
  type: 'node-drain',
  family: 'kubernetes',
  kubernetes: 'node',
  summary:
    'Cordons the node and evicts its opted-in pods, within their disruption budgets. Uncordons it when the time is up.',
  args: z.strictObject({ 'grace-period': gracePeriod }),
  disruption: 8,
  claims: ['instance'],
  undoMs: CORDON_LANDS_WITHIN_MS,
  async setup(s, { node }) {
    if (!node) throw new Refusal('unsupported', 'The target is not a node');
    const { cluster, name, evicts = [] } = node;
    uncordoned(await nodeOf(s, node));
    const planned = evicts.flatMap(({ pod }) => pod ?? []);
    const around = await mapAtOnce(planned, (pod) => capacityAround(s, pod));
    const byWorkload = new Map(
      around.flatMap((one) => (one ? [[`${one.namespace}/${one.workload}`, one] as const] : [])),
    );
    const pods = planned.filter((_, at) => around[at]);
    if (pods.length === 0) throw new Refusal('target-missing', 'The pods that were to be evicted have left the node');
    const memo: Drain = { cluster, name, mark: s.random.id(), pods, capacities: [...byWorkload.values()] };
    return { asked: `cordoned, with ${pods.length} of its pods evicted`, memo };
  },
  async inject(s, _target, _args, drain) {
    for (let tries = 0; tries < CORDON_TRIES; tries++) {
      const node = uncordoned(await nodeOf(s, drain));
      if (await s.kubernetes.changeNode(drain.cluster, node, { cordoned: true, mark: drain.mark })) return;
    }
    throw new Refusal('node-busy', 'Something else kept changing the node');
  },
  // A budget lets pods go only as their replacements become ready.
  async press(s, args, { memo }) {
    const [node, pods] = await Promise.all([nodeOf(s, memo), stillThere(s, memo)]);
    const removal = { method: 'evict', graceSeconds: graceSecondsOf(args['grace-period']) } as const;
    return isOurs(node, memo) ? pods.map((pod) => () => s.kubernetes.removePod(memo.cluster, pod, removal)) : [];
  },
  async verify(s, _, { memo, proven }) {
    const [node, left] = await Promise.all([nodeOf(s, memo), stillThere(s, memo)]);
    const evicted = memo.pods.length - left.length;
    const remedy = `${left.length} of the node's pods were not evicted. Check their disruption budgets, or use a longer duration.`;
    const exposure: Exposure = {
      affected: evicted,
      eligible: memo.pods.length,
      unit: 'targets',
      remedy: left.length > 0 ? remedy : undefined,
    };
    // An autoscaler may take an empty node away.
    const held = node ? isOurs(node, memo) : proven;
    if (!held)
      return {
        proven: false,
        measured: 'not cordoned',
        exposure,
        vanished: proven ? 'something else uncordoned the node' : undefined,
      };
    return {
      proven: evicted > 0,
      measured: `cordoned, with ${evicted} of ${memo.pods.length} pods evicted`,
      exposure,
    };
  },
  async undo(s, _, { memo, calledAt, proven }) {
    const node = await nodeOf(s, memo);
    if (!node) return { state: 'gone' };
    if (node.mark === memo.mark) {
      const change = isOurs(node, memo) ? { cordoned: false, mark: null } : { mark: null };
      const changed = await s.kubernetes.changeNode(memo.cluster, node, change);
      return changed ? { state: 'clean' } : { state: 'dirty', left: 'the node is still cordoned' };
    }
    if (proven || s.clock.now() - calledAt > CORDON_LANDS_WITHIN_MS) return { state: 'clean' };
    return { state: 'dirty', left: 'the cordon may not show yet' };
  },
  recovery: (s, { memo, calledAt }) => capacityRecovery(s, memo.capacities, calledAt),
});
