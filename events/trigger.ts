import * as z from 'zod';
import { type AlarmEvent, readAlarm } from './alarm.ts';
import { type DeploymentEvent, readDeployment } from './deployment.ts';
import { envelope, MalformedEventError, readAs } from './envelope.ts';
import { selfCheckTick, type Tick, tick } from './tick.ts';

export type TriggerMessage =
  | { kind: 'tick'; tick: Tick }
  | { kind: 'self-check'; at: number }
  | { kind: 'deployment'; deployment: DeploymentEvent }
  | { kind: 'alarm'; alarm: AlarmEvent }
  | { kind: 'ignored' };

const fromScheduler = z.discriminatedUnion('squall', [tick, selfCheckTick]);

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body.trim());
  } catch (cause) {
    throw new MalformedEventError('Malformed message: it is not JSON', { cause });
  }
}

/** Reads one message of the trigger queue. Throws `MalformedEventError`. */
export function parseTriggerMessage(body: string): TriggerMessage {
  const message = readAs(z.record(z.string(), z.unknown()), parseJson(body), 'message');
  if ('squall' in message) {
    const fired = readAs(fromScheduler, message, 'tick');
    return fired.squall === 'tick' ? { kind: 'tick', tick: fired } : { kind: 'self-check', at: fired.scheduledTime };
  }
  const event = envelope.safeParse(message).data;
  const deployment = event && readDeployment(event);
  if (deployment) return { kind: 'deployment', deployment };
  const alarm = event && readAlarm(event);
  return alarm ? { kind: 'alarm', alarm } : { kind: 'ignored' };
}
