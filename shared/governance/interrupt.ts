import type { Uses } from '../ports/services.ts';
import { type Aborting, abortRun } from '../run/abort.ts';
import { unfinishedRuns } from '../run/open-runs.ts';
import type { Outcome, Run } from '../run/run.ts';
import { appsOf } from '../run/summary.ts';
import { mapAtOnce } from '../store/batches.ts';
import { conditionRefusal, deploymentRefusal } from './conditions.ts';

async function interrupt(s: Aborting, objection: (run: Run) => Promise<Outcome | undefined>): Promise<void> {
  const going = (await unfinishedRuns(s)).filter((run) => !run.stop);
  await mapAtOnce(going, async (run) => {
    const why = await objection(run);
    if (why) await abortRun(s, run.id, { code: why.code, reason: why.reason, by: 'squall' });
  });
}

/** A queued run that is due may be between its admission and its locks. One that is not due is judged when it is. */
export function interruptForDeployments(s: Aborting & Uses<'policy'>): Promise<void> {
  return interrupt(s, async (run) =>
    run.startAt > s.clock.now() ? undefined : deploymentRefusal(s, run, appsOf(run)),
  );
}

/** Aborts the live runs that a blackout or a deployment has caught up with. */
export function interruptOverruns(s: Aborting & Uses<'policy' | 'calendars'>): Promise<void> {
  return interrupt(s, async (run) =>
    run.phase === 'queued' ? undefined : conditionRefusal(s, run, appsOf(run), s.clock.now()),
  );
}
