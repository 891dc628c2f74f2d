import type { Uses } from '../ports/services.ts';
import { leaseKey } from '../protocol/lease.ts';
import { mapAtOnce } from '../store/batches.ts';
import { attempt } from './attempt.ts';
import { auditRun } from './audit.ts';
import { stopLease } from './lease.ts';
import { unfinishedRuns } from './open-runs.ts';
import { aborted } from './outcomes.ts';
import { findRun, markStopped, updateRun } from './records.ts';
import type { Outcome, Run } from './run.ts';

export type Aborting = Uses<'leases' | 'executions'>;

export interface AbortReason {
  code: string;
  reason: string;
  by: string;
}

/** The reason is stored first, since no step begins after it: the lease that is then stopped is the run's last. */
export async function stopRun(s: Aborting, runId: string, outcome: Outcome, by: string): Promise<Run> {
  const run = await markStopped(s, runId, outcome, by);
  if (run.step >= 0 && !run.result) await stopLease(s, leaseKey(runId, run.step), outcome);
  return run;
}

/** A run that holds or settles sees the stop by itself. Any other may be in a Wait. */
export async function hurry(s: Aborting, { id, phase }: Run): Promise<void> {
  if (['holding', 'settling', 'finished'].includes(phase)) return;
  await attempt(s, 'hurry a stopped run', () => s.executions.start(id, 'stop'));
}

/** Does nothing to a run that is already over, or unknown. */
export async function abortRun(s: Aborting, runId: string, { code, reason, by }: AbortReason): Promise<void> {
  const known = await findRun(s, runId);
  if (!known || known.result) return;
  const run = await stopRun(s, runId, aborted(code, reason), by);
  await hurry(s, run);
  await attempt(s, 'audit the abort', () =>
    auditRun(s, run, { action: 'aborted', actor: by, detail: { code, reason } }),
  );
}

/** Gives the ids of the queued and live runs that it aborted. */
export async function abortRunsWhere(s: Aborting, chosen: (run: Run) => boolean, why: AbortReason): Promise<string[]> {
  const ids = (await unfinishedRuns(s)).filter(chosen).map(({ id }) => id);
  await mapAtOnce(ids, (id) => abortRun(s, id, why));
  return ids;
}

/** Ends the chosen runs that are still queued, as refusals. One that has started meanwhile is left alone. */
export async function refuseQueued(
  s: Aborting,
  chosen: (run: Run) => boolean,
  why: Outcome,
  by: string,
): Promise<void> {
  const isQueued = ({ phase, stop }: Run): boolean => phase === 'queued' && !stop;
  const stop: Run['stop'] = { ...why, verdict: 'refused', by, at: s.clock.now() };
  await mapAtOnce((await unfinishedRuns(s)).filter(isQueued).filter(chosen), async ({ id }) => {
    const run = await updateRun(s, id, (stored) => (isQueued(stored) ? { stop } : undefined));
    if (run.stop) await hurry(s, run);
  });
}
