import { sortable } from '../audit/store.ts';
import type { Uses } from '../ports/services.ts';
import type { Item } from '../ports/table.ts';
import { type IndexEntry, indexKeys, REMINDERS } from './indexes.ts';
import { readTemplate } from './stored-template.ts';

const MOST_AT_ONCE = 100;

async function remind(s: Uses<'outbox'>, { key, value }: Item<IndexEntry>): Promise<void> {
  const template = await readTemplate(s, value.templateId);
  if (!template || !indexKeys(template).some((wanted) => wanted.sort === key.sort)) return;
  const { id, spec, expiresAt } = template;
  const hasExpired = s.clock.now() >= expiresAt;
  const noticeId = `${hasExpired ? 'expired' : 'expiring'}-${id}-${expiresAt}`;
  // Any change to the template writes its reminders again, sent or not.
  const lastSent = { partition: `template#${id}`, sort: 'reminded' };
  if ((await s.table.get<{ noticeId: string }>(lastSent))?.value.noticeId === noticeId) return;
  const when = new Date(expiresAt).toISOString();
  await s.outbox.notify({
    id: noticeId,
    channels: spec.notify.onFailure,
    page: false,
    subject: hasExpired ? `${id} has expired` : `${id} expires soon`,
    text: `${id} ${hasExpired ? 'stopped' : 'will stop'} running at ${when}. If it is still wanted: squall renew ${id}`,
    owner: spec.owner,
  });
  await s.table.put(lastSent, { format: 1, noticeId });
}

export async function sendExpiryReminders(s: Uses<'outbox'>): Promise<void> {
  const to = sortable(s.clock.now() + 1);
  for (const item of await s.table.query<IndexEntry>({ partition: REMINDERS, to, limit: MOST_AT_ONCE })) {
    await remind(s, item);
    await s.table.delete(item.key);
  }
}
