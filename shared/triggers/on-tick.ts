import type { Tick } from '../../events/tick.ts';
import { digestOf } from '../audit/hash.ts';
import { underCurrentPolicy } from '../governance/current.ts';
import { type StoredTemplate, templateKey } from '../governance/stored-template.ts';
import { refused } from '../run/outcomes.ts';
import type { Trigger } from '../run/run.ts';
import { MINUTE } from '../units/duration.ts';
import { type Launching, launch, skip } from './launch.ts';

const STALE = refused('stale-schedule', 'The schedule that fired had already been changed or removed');

/** Drawn from the slot itself, so that a second delivery draws the same. */
export function jitterOf(templateId: string, slot: number, windowMs: number): number {
  const fraction = Number.parseInt(digestOf([templateId, slot]).slice(0, 8), 16) / 2 ** 32;
  return Math.floor(fraction * windowMs);
}

export async function onTick(s: Launching, { templateId, expression, timezone, scheduledTime }: Tick): Promise<void> {
  const stored = (await s.table.get<StoredTemplate>(templateKey(templateId)))?.value;
  if (!stored) return s.log.info('Ignored a tick for a template that was never stored', { templateId });
  const slot = Math.floor(scheduledTime / MINUTE) * MINUTE;
  const trigger: Trigger = { kind: 'schedule', key: new Date(slot).toISOString(), at: slot };
  const { schedule } = stored.spec;
  if (stored.deleted || schedule?.expression !== expression || schedule.timezone !== timezone) {
    // Under a key of its own, because the new schedule may have a slot in the same minute.
    const stale = { ...trigger, key: `${trigger.key} ${expression} ${timezone}` };
    return skip(s, stored, { trigger: stale, startAt: slot, startBy: slot, queue: false }, STALE);
  }
  const startAt = slot + jitterOf(templateId, slot, schedule.jitterMs);
  const occasion = { trigger, startAt, startBy: startAt + schedule.startDeadlineMs, queue: false };
  await launch(s, await underCurrentPolicy(s)(stored), occasion);
}
