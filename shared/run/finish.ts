import { afterRun } from '../governance/after-run.ts';
import type { Uses } from '../ports/services.ts';
import { recordResults } from '../results/record.ts';
import { judgeRun } from '../verdict/judge.ts';
import { type Finished, notifyFinished, publishFinished } from './announce.ts';
import { attempt } from './attempt.ts';
import { auditRevert, auditRun, auditTrigger } from './audit.ts';
import { unconfirmedHosts } from './evidence.ts';
import { recordFaultWindows, trimHistory } from './history.ts';
import { readLive } from './live.ts';
import { releaseRun } from './quarantine.ts';
import { markStopped, OPEN_RUNS, updateRun, updateStep } from './records.ts';
import { pollBriefly } from './resume.ts';
import { retrySlot } from './retry.ts';
import type { Outcome, Run } from './run.ts';
import { type Settling, settle } from './settle.ts';
import { indexRun } from './summary.ts';
import { viewRun } from './views.ts';

export type Finishing = Settling &
  Uses<'outbox' | 'executions'> &
  Parameters<typeof afterRun>[0] &
  Parameters<typeof recordResults>[0];

/**
 * Ends a run from whatever state it is in; `fallback` is the reason when it has none yet. Safe to repeat.
 * Gives the pause before it must be called again, or 0 when the run is over.
 */
export async function finishRun(s: Finishing, runId: string, fallback: Outcome): Promise<number> {
  const stopped = await markStopped(s, runId, fallback);
  if (!stopped.result) {
    const waitMs = await pollBriefly(s, () => settle(s, stopped));
    if (waitMs > 0) return waitMs;
  }
  const last = stopped.step < 0 ? undefined : await updateStep(s, runId, stopped.step);
  const cleanup = last && unconfirmedHosts(last).length > 0 ? 'unconfirmed' : 'confirmed';
  const run = await updateRun(s, runId, (stored) =>
    stored.result
      ? undefined
      : { result: { ...judgeRun(stored, stored.stop ?? fallback, last), cleanup }, endedAt: s.clock.now() },
  );
  const view = await viewRun(s, runId, true);
  if (view && run.result) await wrapUp(s, run, { ...view, ...run.result });
  return 0;
}

async function auditEnd(s: Uses, run: Run, view: Finished): Promise<void> {
  await auditTrigger(s, run);
  const last = view.steps.at(-1);
  if (last) await auditRevert(s, run, last);
  const { verdict, cleanup, code, reason, measures, impact } = view;
  const skipped = run.startedAt === undefined && verdict === 'refused' && run.trigger.kind !== 'manual';
  const detail = { verdict, cleanup, code, reason, measures, impact, stoppedBy: run.stop?.by ?? null };
  await auditRun(s, run, { action: skipped ? 'skipped' : 'verdict', detail });
}

/** Each part is tried whatever became of the others. The sweeper's marker stays until all have been done. */
async function wrapUp(s: Finishing, run: Run, view: Finished): Promise<void> {
  const undone: string[] = [];
  const part = async (what: string, work: () => Promise<unknown>): Promise<void> => {
    if (!(await attempt(s, what, work))) undone.push(what);
  };
  await part('audit the verdict', () => auditEnd(s, run, view));
  await releaseRun(s, run, view);
  await Promise.all([
    part('note when the fault was on', () => recordFaultWindows(s, view)),
    part("update the template's standing", () => afterRun(s, view)),
    part('update the findings and scores', () => recordResults(s, view)),
  ]);
  const finished = await updateRun(s, run.id, ({ phase }) =>
    phase === 'finished' ? undefined : { phase: 'finished' },
  );
  await part('list the run', () => indexRun(s, finished));
  await part('try the slot again', () => retrySlot(s, run, view));
  if (!finished.announced) {
    await part('announce the verdict', async () => {
      await Promise.all([notifyFinished(s, view), publishFinished(s, view)]);
      await updateRun(s, run.id, () => ({ announced: true }));
    });
  }
  if (undone.length > 0) throw new Error(`Run ${run.id} is over, but Squall could not ${undone.join(', or ')}`);
  await s.table.delete({ partition: OPEN_RUNS, sort: run.id });
  const keep = run.spec.schedule?.historyLimit;
  if (keep !== undefined && run.templateVersion !== null) {
    await attempt(s, 'trim the history', async () => trimHistory(s, view, Math.max(1, keep), await readLive(s)));
  }
}
