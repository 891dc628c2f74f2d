import type { Uses } from '../ports/services.ts';
import { leaseKey } from '../protocol/lease.ts';
import { apiUndoMs, undoApiTargets } from './api-step.ts';
import { attempt } from './attempt.ts';
import { type Confirming, readConfirmations, sendReverts } from './confirm.ts';
import { collectReports, noteCleanup, unconfirmedHosts } from './evidence.ts';
import { stopLease } from './lease.ts';
import { updateStep } from './records.ts';
import type { Run, StepRecord } from './run.ts';

export type Settling = Uses<'leases'> & Confirming;

/** Hosts look at the lease twice a second, so one that has said nothing by now gets a revert. */
export const SILENCE_MS = 1500;
const REVERT_AGAIN_MS = 15_000;
/** How long forced clean-up has, before the hosts that are left go into quarantine. */
const FORCE_WINDOW_MS = 30_000;

/**
 * The one way out: stops the lease, reverts and confirms. Safe to call again, at once and from anywhere.
 * Does one round, and gives the pause before the next, or 0 when the step is settled.
 */
export async function settle(s: Settling, run: Run): Promise<number> {
  if (run.step < 0) return 0;
  const stop = (step?: StepRecord): Promise<boolean> =>
    attempt(s, 'stop the lease', () => stopLease(s, leaseKey(run.id, run.step), run.stop ?? step?.cut));
  const stoppedFirst = run.stop !== undefined && (await stop());
  let step = await updateStep(s, run.id, run.step, (record) => {
    record.stoppedAt ??= s.clock.now();
    // From here on the step cannot go live, so if it has not, no host can have injected.
    const harmless = record.liveAt === undefined || run.spec.mode === 'observe';
    for (const host of Object.values(record.hosts).filter(({ watcher }) => harmless || watcher)) {
      noteCleanup(host, { state: 'untouched', by: 'lease', at: s.clock.now(), left: [] });
    }
  });
  if (step.settledAt !== undefined) return 0;
  const leaseStopped = stoppedFirst || (await stop(step));
  step = await undoApiTargets(s, run.id, step);
  const readReports = (): Promise<boolean> =>
    attempt(s, 'read the reports', async () => {
      step = await collectReports(s, run.id, step);
    });
  await readReports();

  const elapsedMs = s.clock.now() - (step.stoppedAt ?? 0);
  const { timeoutMs, forceKill } = run.spec.rollback;
  if (awaitsReports(step) && leaseStopped && elapsedMs < SILENCE_MS) return 100;
  step = await readConfirmations(s, run.id, step);
  // An injection report that has arrived since the first read contradicts a revert's `untouched`.
  const areReportsCurrent = !hasUntouchedResponse(step) || (await readReports());
  const isPending = !areReportsCurrent || unconfirmedHosts(step).length > 0;
  if (isPending && s.clock.now() < (step.overdueAt ?? Infinity) + FORCE_WINDOW_MS) {
    const overdue = elapsedMs >= timeoutMs + apiUndoMs(step);
    await sendReverts(s, run.id, step, { force: forceKill && overdue, againAfterMs: REVERT_AGAIN_MS });
    // Counted from the attempt, so that after an outage the last tier still gets its time.
    if (overdue)
      await updateStep(s, run.id, run.step, (record) =>
        Object.assign(record, { overdueAt: record.overdueAt ?? s.clock.now() }),
      );
    return Math.min(5000, Math.max(300, elapsedMs / 4));
  }
  await updateStep(s, run.id, run.step, (record) => {
    record.settledAt ??= s.clock.now();
  });
  return 0;
}

function hasUntouchedResponse({ hosts }: StepRecord): boolean {
  return Object.values(hosts).some(({ cleanup }) => cleanup?.state === 'untouched' && cleanup.by.endsWith('revert'));
}

function awaitsReports({ hosts, liveAt }: StepRecord): boolean {
  return liveAt !== undefined && Object.values(hosts).some(({ ended, refused, api }) => !ended && !refused && !api);
}
