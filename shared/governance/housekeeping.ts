import { sealAudit } from '../audit/seal.ts';
import type { Uses } from '../ports/services.ts';
import type { Aborting } from '../run/abort.ts';
import { CHANGING, finishChange } from './change.ts';
import { advanceDue } from './due.ts';
import { sendExpiryReminders } from './expiry.ts';
import { interruptOverruns } from './interrupt.ts';
import { copyToVault } from './vault-copies.ts';

/** Longer than a request can last, so that its writer has finished or died. */
const ABANDONED_AFTER_MS = 60_000;
const MOST_AT_ONCE = 500;

async function finishAbandonedChanges(s: Uses<'schedules'>): Promise<void> {
  const begun = await s.table.query<{ templateId: string; at: number }>({ partition: CHANGING, limit: MOST_AT_ONCE });
  for (const { key, value, revision } of begun) {
    if (s.clock.now() - value.at < ABANDONED_AFTER_MS) continue;
    try {
      await finishChange(s, value.templateId);
      await s.table.delete(key, revision);
    } catch (error) {
      s.log.error('A change to a template is still unfinished', { template: value.templateId, error: String(error) });
    }
  }
}

/** Runs every minute. A chore that fails holds up no other, and the failure is thrown at the end. Reports link to `region`. */
export async function housekeeping(
  s: Aborting & Uses<'policy' | 'calendars' | 'schedules' | 'vault' | 'outbox'>,
  region: string,
): Promise<void> {
  const chores = await Promise.allSettled([
    interruptOverruns(s),
    sealAudit(s, (record) => copyToVault(s, record, region)),
    sendExpiryReminders(s),
    advanceDue(s),
    finishAbandonedChanges(s),
  ]);
  const errors = chores.filter((chore) => chore.status === 'rejected').map((chore) => chore.reason);
  if (errors.length > 0) throw new AggregateError(errors, `Housekeeping failed: ${errors.join('; ')}`);
}
