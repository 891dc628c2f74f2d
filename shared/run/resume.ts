import type { Uses } from '../ports/services.ts';
import { formatDuration } from '../units/duration.ts';
import type { KillSwitch } from './fleet-state.ts';
import { aborted, killedBy } from './outcomes.ts';
import { findRun } from './records.ts';
import type { Outcome, Phase, Run } from './run.ts';
import { goTo, type TaskName, type TaskResult } from './task.ts';

const TASK_OF_PHASE: Record<Phase, TaskName> = {
  queued: 'plan',
  baseline: 'baseline',
  resting: 'baseline',
  holding: 'hold',
  settling: 'settle',
  recovering: 'recover',
  finished: 'finish',
};

function taskFor(run: Run): TaskName {
  if (run.stop) return 'finish';
  const task = TASK_OF_PHASE[run.phase];
  return task === 'hold' && run.spec.mode === 'observe' ? 'observe' : task;
}

/** The stored run alone decides what comes next, so a task that runs twice, late or after a redrive is harmless. */
export function resume(run: Run, waitMs = 0): TaskResult {
  return goTo(run.id, taskFor(run), run.stop ? 0 : waitMs);
}

/** Does the work only when the run is at one of these tasks. */
export async function whenAt(
  s: Uses,
  runId: string,
  tasks: TaskName[],
  work: (run: Run) => Promise<TaskResult>,
): Promise<TaskResult> {
  const run = await findRun(s, runId);
  if (!run) return goTo(runId, 'done');
  return tasks.includes(taskFor(run)) ? work(run) : resume(run);
}

/** Why a live run may not go on. */
export function reasonToStop(run: Run, killSwitch: KillSwitch | undefined, now: number): Outcome | undefined {
  if (run.stop) return run.stop;
  if (killSwitch) return killedBy(killSwitch);
  const timeoutMs = run.spec.schedule?.timeoutMs;
  if (timeoutMs !== undefined && now >= (run.startedAt ?? now) + timeoutMs) {
    return aborted('timeout', `The run took longer than its timeout, ${formatDuration(timeoutMs)}`);
  }
  return undefined;
}

/** Sleeping this long in a Lambda costs less than the transitions of a Wait state, and wakes on time. */
const SHORT_WAIT_MS = 10_000;

/** Repeats `round` while it asks for short waits. Gives the wait that is left for the state machine, or 0 when done. */
export async function pollBriefly({ clock }: Uses, round: () => Promise<number>): Promise<number> {
  const until = clock.now() + SHORT_WAIT_MS;
  for (;;) {
    const waitMs = await round();
    if (waitMs === 0 || clock.now() + waitMs > until) return waitMs;
    await clock.sleep(waitMs);
  }
}
