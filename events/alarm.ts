import * as z from 'zod';
import { type Envelope, eventTime, readAs } from './envelope.ts';
import { ALARM_CHANGE } from './patterns.ts';

/** A metric or composite alarm has just gone into ALARM. */
export interface AlarmEvent {
  name: string;
  at: number;
}

const alarmDetail = z.object({
  alarmName: z.string().min(1).max(255),
  state: z.object({ value: z.string(), timestamp: eventTime.optional(), actionsSuppressedBy: z.string().optional() }),
  previousState: z.object({ value: z.string() }).optional(),
});

/** Undefined for any other event or change, and for a composite alarm whose actions its owner suppresses. */
export function readAlarm(event: Envelope): AlarmEvent | undefined {
  if (event.source !== 'aws.cloudwatch' || event['detail-type'] !== ALARM_CHANGE) return undefined;
  const { alarmName, state, previousState } = readAs(alarmDetail, event.detail, 'alarm event');
  if (state.value !== 'ALARM' || previousState?.value === 'ALARM' || state.actionsSuppressedBy) return undefined;
  return { name: alarmName, at: state.timestamp ?? event.time };
}
