import * as z from 'zod';
import type { InstanceFacts } from '../../ports/instances.ts';
import { MINUTE } from '../../units/duration.ts';
import { apiFault } from '../api.ts';
import { Refusal } from '../fault.ts';
import { checkListeners, requireListeners } from './recovery.ts';
import { createMeasurement, instanceOf } from './state.ts';

/** EC2's reads are eventually consistent, and a call can be slow: this soon after one, "running" proves nothing. */
const STOP_SHOWS_WITHIN_MS = MINUTE;

function obstacle({ instanceStore, spot, unusableKeys, passingPublicAddress }: InstanceFacts): string | undefined {
  if (instanceStore) return 'It has instance store, which a stop wipes';
  if (spot) return 'It is a Spot instance, which may find no capacity to start again';
  if (passingPublicAddress) return 'Its public address is not an Elastic IP, so a stop would change it';
  if (unusableKeys.length === 0) return undefined;
  return `Squall cannot use the key of its volumes, ${unusableKeys.join(', ')}. Enable the key, and list it under volume-keys in squall.yaml`;
}

export const ec2Stop = apiFault({
  type: 'ec2-stop',
  family: 'ec2',
  summary:
    'Stops the instance, and starts it again when the time is up. It has recovered once its TCP ports listen again.',
  args: z.strictObject({}),
  disruption: 10,
  claims: ['instance'],
  undoMs: 10 * MINUTE,
  async setup(s, { id }) {
    const instance = await instanceOf(s, id);
    if (instance?.state !== 'running') throw new Refusal('target-missing', 'The instance is no longer running');
    const why = obstacle(await s.disruptor.facts(id));
    if (why) throw new Refusal('unsupported', `${why}. ec2-reboot is safe on any instance`);
    const group = instance.tags['aws:autoscaling:groupName'];
    const listeners = await requireListeners(s, id);
    return { asked: group ? `stopped; Auto Scaling (${group}) will replace it` : 'stopped', memo: { listeners } };
  },
  inject: ({ disruptor }, { id }) => disruptor.stop(id),
  async verify(s, { id }, { proven }) {
    const state = (await instanceOf(s, id))?.state ?? 'terminated';
    if (state !== 'running' && state !== 'pending') return createMeasurement(true, state);
    return {
      ...createMeasurement(proven, state),
      vanished: proven ? 'something else started the instance' : undefined,
    };
  },
  async undo(s, id, { calledAt, proven, answered }) {
    const instance = await instanceOf(s, id);
    if (!instance) return { state: 'gone' };
    if (instance.state === 'stopped') await s.restorer.start(id);
    if (instance.state !== 'running') {
      // A guard can end the step before `verify` has seen the stop.
      const proof = instance.state === 'pending' ? undefined : createMeasurement(true, instance.state);
      return { state: 'dirty', left: `the instance is ${instance.state}`, proof };
    }
    // Someone else's stop is proof too, while ours may still be on its way.
    if ((proven && answered) || s.clock.now() - calledAt > STOP_SHOWS_WITHIN_MS) {
      return { state: 'clean', proof: createMeasurement(proven, proven ? 'stopped' : 'running') };
    }
    return { state: 'dirty', left: 'the stop may not show yet' };
  },
  recovery: checkListeners,
});
