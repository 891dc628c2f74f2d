import * as z from 'zod';

const text = z
  .string()
  .min(1)
  .transform((value) => value.slice(0, 500))
  .optional()
  .catch(undefined);

const cause = z
  .object({ alarmName: text, reason: text, state: z.object({ reason: text }).optional().catch(undefined) })
  .optional()
  .catch(undefined);

/** `detail` comes from a rule, and `alarmData` from an alarm that has the Lambda as its action. */
const killEvent = z.object({ source: text, reason: text, detail: cause, alarmData: cause });

/** Never throws: whatever the kill switch is invoked with, it must stop everything. */
export function parseKillEvent(event: unknown): { by: string; reason: string } {
  const { source, reason, detail, alarmData } = killEvent.safeParse(event).data ?? {};
  const alarm = source === 'aws.cloudwatch' ? (detail ?? alarmData) : undefined;
  if (alarm?.alarmName) {
    return { by: `alarm:${alarm.alarmName}`, reason: alarm.state?.reason ?? `${alarm.alarmName} went into ALARM` };
  }
  if (source && detail) return { by: `event:${source}`, reason: detail.reason ?? 'No reason was given' };
  return { by: 'unattributed', reason: reason ?? 'The kill-switch function was invoked directly' };
}
