import type { Uses } from '../ports/services.ts';
import type { RunView } from '../run/run.ts';
import { update } from '../store/update.ts';
import { DAY } from '../units/duration.ts';

const FIRST_WARNING_AT = 3;
const REMIND_AFTER_MS = 7 * DAY;
const MOST_REMEMBERED = 20;

/** These skips are triggers working as meant. */
const ROUTINE_CODES = ['superseded', 'cool-down', 'caused-by-experiment', 'stale-schedule'];

interface Streak {
  format: 1;
  count: number;
  /** The latest triggers that were counted, so that neither a repeat nor a retry counts twice. */
  triggers: string[];
  told?: { runId: string; at: number };
}

function extended(streak: Streak | undefined, view: RunView, now: number): Streak | undefined {
  const { key } = view.trigger;
  if (streak?.triggers.includes(key)) return undefined;
  const count = (streak?.count ?? 0) + 1;
  const isDue = count >= FIRST_WARNING_AT && (!streak?.told || now - streak.told.at >= REMIND_AFTER_MS);
  const triggers = [key, ...(streak?.triggers ?? [])].slice(0, MOST_REMEMBERED);
  return { format: 1, count, triggers, told: isDue ? { runId: view.id, at: now } : streak?.told };
}

/** Tells the owner at the third unattended run in a row that never started, and weekly while that goes on. */
export async function countSkips(s: Uses<'outbox'>, view: RunView): Promise<void> {
  if (ROUTINE_CODES.includes(view.code ?? '')) return;
  const key = { partition: `template#${view.template}`, sort: 'skips' };
  if (view.verdict !== 'refused') {
    if (view.steps.length > 0) await s.table.delete(key);
    return;
  }
  const streak = await update<Streak>(s, key, (stored) => extended(stored, view, s.clock.now()));
  if (streak?.told?.runId !== view.id) return;
  await s.outbox.notify({
    id: `skips-${view.id}`,
    channels: view.spec.notify.onFailure,
    page: false,
    subject: `${view.template} keeps being skipped`,
    text: `${view.template} has been skipped ${streak.count} times in a row. The last time: ${view.reason}`,
    runId: view.id,
    owner: view.spec.owner,
  });
}
