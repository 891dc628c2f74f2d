import * as z from 'zod';
import { MINUTE } from '../../units/duration.ts';
import { apiFault } from '../api.ts';
import { Refusal } from '../fault.ts';
import { checkListeners, requireListeners } from './recovery.ts';
import { createMeasurement, instanceOf } from './state.ts';

/** EC2 resets an instance that has not shut down within four minutes. */
const REBOOT_BEGINS_WITHIN_MS = 5 * MINUTE;
const REBOOTED = createMeasurement(true, 'a new boot id');

export const ec2Reboot = apiFault({
  type: 'ec2-reboot',
  family: 'ec2',
  summary:
    'Reboots the instance. The duration is how long the checks watch. It has recovered once its TCP ports listen again.',
  args: z.strictObject({}),
  disruption: 9,
  defaultDurationMs: 5 * MINUTE,
  claims: ['instance'],
  undoMs: 10 * MINUTE,
  async setup(s, { id }) {
    const [bootId, listeners] = await Promise.all([s.restorer.bootId(id), requireListeners(s, id)]);
    if (!bootId)
      throw new Refusal('host-unreachable', 'The host did not tell its boot id, so a reboot could not be proven');
    return { asked: 'a reboot', memo: { bootId, listeners } };
  },
  inject: ({ disruptor }, { id }) => disruptor.reboot(id),
  async verify({ restorer }, { id }, { memo, proven }) {
    if (proven) return REBOOTED;
    const bootId = await restorer.bootId(id);
    return bootId && bootId !== memo.bootId
      ? REBOOTED
      : createMeasurement(false, bootId ? 'the same boot id' : 'no answer');
  },
  // A reboot undoes itself. What is left to do is to see the host come back.
  async undo(s, id, { memo, calledAt }) {
    if (!(await instanceOf(s, id))) return { state: 'gone' };
    const bootId = await s.restorer.bootId(id);
    if (!bootId) return { state: 'dirty', left: 'the host has not come back' };
    if (bootId !== memo.bootId) return { state: 'clean', proof: REBOOTED };
    const overdue = s.clock.now() - calledAt > REBOOT_BEGINS_WITHIN_MS;
    return overdue
      ? { state: 'clean', proof: createMeasurement(false, 'the same boot id') }
      : { state: 'dirty', left: 'the reboot has yet to begin' };
  },
  recovery: (s, action, id) => checkListeners(s, action, id),
});
