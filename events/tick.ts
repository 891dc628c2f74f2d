import * as z from 'zod';
import { eventTime } from './envelope.ts';

/** Scheduler fills this in. Its execution id changes with every attempt, so only this names a slot. */
const SCHEDULED_TIME = '<aws.scheduler.scheduled-time>';

export const tick = z.object({
  squall: z.literal('tick'),
  templateId: z.string().min(1).max(256),
  /** What the schedule said when it fired: one that was just replaced can still fire. */
  expression: z.string(),
  timezone: z.string(),
  scheduledTime: eventTime,
});

export const selfCheckTick = z.object({ squall: z.literal('self-check'), scheduledTime: eventTime });

export type Tick = z.output<typeof tick>;

/** The `Input` of a template's schedule. */
export function tickInput(
  { templateId, expression, timezone }: Pick<Tick, 'templateId' | 'expression' | 'timezone'>,
  scheduledTime: string = SCHEDULED_TIME,
): string {
  return JSON.stringify({ squall: 'tick', templateId, expression, timezone, scheduledTime });
}

/** The `Input` of the stack's daily self-check schedule. */
export function selfCheckInput(scheduledTime: string = SCHEDULED_TIME): string {
  return JSON.stringify({ squall: 'self-check', scheduledTime });
}
