import * as z from 'zod';
import type { Uses } from '../../ports/services.ts';
import type { PodPlace } from '../../targets/target.ts';
import { MINUTE } from '../../units/duration.ts';
import { choice } from '../../units/words.ts';
import { apiFault } from '../api.ts';
import { getTargetExposure } from '../exposure.ts';
import { Refusal } from '../fault.ts';
import { capacityAround, capacityRecovery, gracePeriod, graceSecondsOf } from './capacity.ts';

/** The API server gives up on a request after a minute. */
const CALL_LANDS_WITHIN_MS = 1.5 * MINUTE;

async function isRemoved(
  { kubernetes }: Uses<'kubernetes'>,
  { cluster, namespace, name, uid }: PodPlace,
): Promise<boolean> {
  const pods = await kubernetes.pods(cluster, namespace, { name });
  return !pods.some((pod) => pod.uid === uid && !pod.deleting);
}

export const podKill = apiFault({
  type: 'pod-kill',
  family: 'kubernetes',
  kubernetes: 'pod',
  summary: 'Evicts the pod, and times its replacement. The duration is how long the checks watch.',
  args: z.strictObject({
    method: choice(['evict', 'delete'])
      .default('evict')
      .describe('evict respects disruption budgets, and delete ignores them.'),
    'grace-period': gracePeriod,
  }),
  disruption: 7,
  defaultDurationMs: MINUTE,
  claims: ['pod'],
  undoMs: CALL_LANDS_WITHIN_MS,
  async setup(s, { pod }, { method }) {
    const capacity = pod && (await capacityAround(s, pod));
    if (!pod || !capacity) throw new Refusal('target-missing', 'The pod is no longer running');
    const asked = method === 'evict' ? 'evicted' : 'deleted';
    return { asked, memo: { pod, capacity, asked } };
  },
  async inject({ kubernetes }, _, args, { pod }) {
    const removal = { method: args.method, graceSeconds: graceSecondsOf(args['grace-period']) };
    const answer = await kubernetes.removePod(pod.cluster, pod, removal);
    if (answer === 'missing') throw new Refusal('target-missing', 'The pod had already gone');
    if (answer !== 'removed') throw new Refusal('eviction-declined', answer.declined);
  },
  async verify(s, _, { memo, proven }) {
    const removed = proven || (await isRemoved(s, memo.pod));
    return { proven: removed, measured: removed ? memo.asked : 'still running', exposure: getTargetExposure(removed) };
  },
  // Its workload replaces the pod, so there is nothing to undo.
  async undo(s, _, { memo, calledAt, proven }) {
    if (proven || (await isRemoved(s, memo.pod)))
      return { state: 'gone', proof: { proven: true, measured: memo.asked, exposure: getTargetExposure(true) } };
    const overdue = s.clock.now() - calledAt > CALL_LANDS_WITHIN_MS;
    return overdue ? { state: 'clean' } : { state: 'dirty', left: 'the pod may yet be removed' };
  },
  recovery: (s, { memo, calledAt }) => capacityRecovery(s, [memo.capacity], calledAt),
});
