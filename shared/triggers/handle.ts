import { parseTriggerMessage } from '../../events/trigger.ts';
import { onAlarm } from './on-alarm.ts';
import { onDeployment } from './on-deployment.ts';
import { onTick } from './on-tick.ts';
import { onSelfCheck } from './self-check.ts';

export type TriggerServices = Parameters<typeof onDeployment>[0] &
  Parameters<typeof onAlarm>[0] &
  Parameters<typeof onSelfCheck>[0];

/** Serves one message of the trigger queue. Safe to repeat. It throws on a malformed one, which is then dead-lettered. */
export async function handleTrigger(s: TriggerServices, messageBody: string): Promise<void> {
  const message = parseTriggerMessage(messageBody);
  switch (message.kind) {
    case 'tick':
      return onTick(s, message.tick);
    case 'self-check':
      return onSelfCheck(s, message.at);
    case 'deployment':
      return onDeployment(s, message.deployment);
    case 'alarm':
      return onAlarm(s, message.alarm);
    case 'ignored':
      return s.log.info('Ignored an event that triggers nothing');
  }
}
