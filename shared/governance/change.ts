import { isDeepStrictEqual } from 'node:util';
import { appendAudit } from '../audit/append.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { appsOf } from '../run/summary.ts';
import { Denied } from './denied.ts';
import { noteDue } from './due.ts';
import { type IndexEntry, indexKeys } from './indexes.ts';
import { nextSlot } from './next-slot.ts';
import { type StoredTemplate, templateKey } from './stored-template.ts';
import { saveVersion } from './versions.ts';

/** Templates that someone began to change. Housekeeping finishes what a crash left half done. */
export const CHANGING = 'templates-changing';
const MOST_ATTEMPTS = 60;

export interface Change {
  template: StoredTemplate;
  action: string;
  detail: Record<string, unknown>;
}

/** The times at which Scheduler should fire for the template; undefined for none. */
export function timesOf(template: Pick<StoredTemplate, 'spec' | 'deleted'> | undefined): string | undefined {
  const schedule = template?.deleted ? undefined : template?.spec.schedule;
  return schedule && `${schedule.expression} ${schedule.timezone}`;
}

async function recordChange(s: Uses, template: StoredTemplate): Promise<void> {
  if (!template.unfinished) return;
  await saveVersion(s, template);
  await appendAudit(s, template.unfinished.audit);
}

async function syncSchedule(s: Uses<'schedules'>, template: StoredTemplate): Promise<void> {
  const { id, spec, deleted } = template;
  if (deleted || !spec.schedule) return s.schedules.remove(id);
  const { expression, timezone } = spec.schedule;
  const now = s.clock.now();
  // A rate fires the moment that it starts, so it must start at its next slot.
  const startAt = expression.startsWith('rate(') ? (nextSlot(template, now) ?? now) : now;
  await s.schedules.put({ templateId: id, expression, timezone, startAt });
}

/**
 * Brings the audit, the indexes and Scheduler into line with the stored template. When another writer came between,
 * our writes may have landed after theirs, so they are all made again from the newer state.
 */
export async function finishChange(s: Uses<'schedules'>, id: string): Promise<void> {
  let touchesSchedule = false;
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const item = await s.table.get<StoredTemplate>(templateKey(id));
    if (!item || (attempt === 0 && !item.value.unfinished)) return;
    const { unfinished, ...finished } = item.value;
    touchesSchedule ||= unfinished?.schedule ?? false;
    await recordChange(s, item.value);
    await Promise.all([
      ...(unfinished?.staleIndexKeys ?? []).map((key) => s.table.delete(key)),
      ...indexKeys(finished).map((key) => s.table.put<IndexEntry>(key, { format: 1, templateId: id })),
      touchesSchedule && syncSchedule(s, finished),
      touchesSchedule && noteDue(s, finished),
    ]);
    if (await s.table.put(item.key, finished, { expect: item.revision })) return;
  }
  throw new Error(`Gave up finishing a change to ${id}: other writers kept changing it`);
}

function withWorkToDo(before: StoredTemplate | undefined, change: Change, actor: string): StoredTemplate {
  const { template, action, detail } = change;
  const changeCount = (before?.changeCount ?? 0) + 1;
  const wanted = indexKeys(template);
  const had: Key[] = before ? [...indexKeys(before), ...(before.unfinished?.staleIndexKeys ?? [])] : [];
  const audit = {
    chain: `template:${template.id}`,
    key: `change-${changeCount}`,
    action,
    actor,
    template: template.id,
    apps: appsOf(template),
    detail: { version: template.version, ...detail },
  };
  const unfinished = {
    audit,
    schedule: Boolean(before?.unfinished?.schedule) || timesOf(before) !== timesOf(template),
    staleIndexKeys: had.filter((key) => !wanted.some((other) => isDeepStrictEqual(key, other))),
  };
  return { ...template, changeCount, unfinished };
}

/**
 * Stores one change; call `finishChange` afterwards. `decide` sees deleted templates too, runs again when another
 * writer came first, and gives undefined to change nothing.
 */
export async function storeChange(
  s: Uses,
  id: string,
  actor: string,
  decide: (stored: StoredTemplate | undefined) => Promise<Change | undefined> | Change | undefined,
): Promise<void> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const item = await s.table.get<StoredTemplate>(templateKey(id));
    const change = await decide(item?.value);
    if (!change) return;
    // This write replaces the last change's note of what to record, so that must be on record first.
    if (item) await recordChange(s, item.value);
    const begun = { format: 1, templateId: id, at: s.clock.now() };
    await s.table.put({ partition: CHANGING, sort: id }, begun);
    const changed = withWorkToDo(item?.value, change, actor);
    if (await s.table.put(templateKey(id), changed, { expect: item?.revision ?? null })) return;
  }
  throw new Denied('conflict', 'busy', `Others keep changing ${id}, so nothing was stored. Try again.`);
}
