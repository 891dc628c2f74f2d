import type { Page } from '../api/routes.ts';
import { sortable } from '../audit/store.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { mapAtOnce } from '../store/batches.ts';
import { readPage } from '../store/page.ts';
import type { IndexEntry } from './indexes.ts';
import { nextSlot } from './next-slot.ts';
import { readTemplate, type StoredTemplate } from './stored-template.ts';

/** Scheduled templates by their next slot, so that the coming week is known without reading them all. */
const DUE = 'templates-due';
const MOST_MOVED_AT_ONCE = 500;

function dueKey(template: StoredTemplate, now: number): Key | undefined {
  const at = template.deleted ? null : nextSlot(template, now);
  return at === null ? undefined : { partition: DUE, sort: `${sortable(at)}#${template.id}` };
}

export async function noteDue(s: Uses, template: StoredTemplate): Promise<void> {
  const key = dueKey(template, s.clock.now());
  if (key) await s.table.put<IndexEntry>(key, { format: 1, templateId: template.id });
}

/** Moves each entry whose slot has passed to the next slot. One that an edit left behind goes the same way. */
export async function advanceDue(s: Uses): Promise<void> {
  const passed = { partition: DUE, to: sortable(s.clock.now()), limit: MOST_MOVED_AT_ONCE };
  await mapAtOnce(await s.table.query<IndexEntry>(passed), async ({ key, value }) => {
    const template = await readTemplate(s, value.templateId);
    if (template) await noteDue(s, template);
    await s.table.delete(key);
  });
}

/** The templates that are due before `to`, soonest first. Every one that is due before `completeUntil` has been given. */
export async function dueTemplates(
  s: Uses,
  { to, limit, after }: { to: number; limit: number; after?: string },
): Promise<Page<StoredTemplate> & { completeUntil: number }> {
  const { items, next } = await readPage<IndexEntry>(s, { partition: DUE, to: sortable(to), limit, after });
  const ids = [...new Set(items.map(({ value }) => value.templateId))];
  const templates = await mapAtOnce(ids, (id) => readTemplate(s, id));
  return {
    items: templates.flatMap((template) => (template?.spec.schedule ? [template] : [])),
    next,
    completeUntil: next === null ? to : Number.parseInt(next, 10),
  };
}
