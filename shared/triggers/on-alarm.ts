import type { AlarmEvent } from '../../events/alarm.ts';
import type { CurrentTemplate } from '../governance/current.ts';
import { alarmIndex } from '../governance/indexes.ts';
import type { Uses } from '../ports/services.ts';
import { faultWindows } from '../run/history.ts';
import { refused } from '../run/outcomes.ts';
import type { Outcome, Trigger } from '../run/run.ts';
import { readStatus } from '../run/status.ts';
import { appsOf } from '../run/summary.ts';
import { update } from '../store/update.ts';
import { formatDuration, HOUR, MINUTE } from '../units/duration.ts';
import { latestAlarmRun } from './alarm-runs.ts';
import { forEachIndexed, type Launching, launch } from './launch.ts';

const START_DEADLINE_MS = 5 * MINUTE;
/** Alarms look back over several periods, so one can go off well after the fault that raised it. */
const LEAST_AFTERMATH_MS = 15 * MINUTE;
const MOST_AFTERMATH_MS = HOUR;

/**
 * An alarm does not say what raised it. It is put down to an experiment when the template's own apps were under a
 * fault shortly before, or anything was under one that an alarm had started: so no chain has a second link.
 */
async function suspect(
  s: Launching,
  template: CurrentTemplate,
  trigger: Trigger,
  sinceMs: number,
): Promise<string | undefined> {
  const since = trigger.at - sinceMs;
  const apps = appsOf(template);
  if (apps.length > 0 && (await faultWindows(s, apps, since, trigger.at)).length > 0)
    return `an experiment on ${apps.join(', ')}`;
  const live = (await readStatus(s)).runs.find(
    (run) =>
      run.phase !== 'queued' &&
      run.createdAt < trigger.at &&
      run.trigger.key !== trigger.key &&
      (run.trigger.kind === 'alarm' || run.apps.some((app) => apps.includes(app))),
  );
  const ended = await latestAlarmRun(s);
  const id = live?.id ?? (ended && ended.endedAt >= since ? ended.id : undefined);
  return id && `run ${id}`;
}

async function coolDown(
  s: Uses,
  templateId: string,
  alarm: AlarmEvent,
  coolDownMs: number,
): Promise<Outcome | undefined> {
  const key = { partition: `template#${templateId}`, sort: `alarm#${alarm.name}` };
  const last = await update<{ format: 1; at: number }>(s, key, (stored) =>
    stored && alarm.at - stored.at < coolDownMs ? undefined : { format: 1, at: alarm.at },
  );
  if (!last || last.at === alarm.at) return undefined;
  const when = new Date(last.at).toISOString();
  return refused(
    'cool-down',
    `${alarm.name} triggered it at ${when}, and its cool-down is ${formatDuration(coolDownMs)}`,
  );
}

export async function onAlarm(s: Launching, alarm: AlarmEvent): Promise<void> {
  const trigger: Trigger = { kind: 'alarm', key: `${alarm.name}@${new Date(alarm.at).toISOString()}`, at: alarm.at };
  const occasion = { trigger, startAt: alarm.at, startBy: alarm.at + START_DEADLINE_MS, queue: false };
  await forEachIndexed(s, alarmIndex(alarm.name), async (template) => {
    const coolDowns = template.spec.triggers.flatMap((on) =>
      on.on === 'alarm' && on.alarm === alarm.name ? on.coolDownMs : [],
    );
    if (coolDowns.length === 0) return;
    const coolDownMs = Math.max(...coolDowns);
    const aftermathMs = Math.min(Math.max(coolDownMs, LEAST_AFTERMATH_MS), MOST_AFTERMATH_MS);
    await launch(s, template, occasion, async () => {
      const cause = await suspect(s, template, trigger, aftermathMs);
      if (cause) return refused('caused-by-experiment', `${alarm.name} may have been raised by ${cause}`);
      return coolDown(s, template.id, alarm, coolDownMs);
    });
  });
}
