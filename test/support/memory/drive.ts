import { baselineTask } from '../../../shared/run/baseline-task.ts';
import { finishTask } from '../../../shared/run/finish-task.ts';
import { holdTask } from '../../../shared/run/hold-task.ts';
import { planTask } from '../../../shared/run/plan-task.ts';
import { recoverTask } from '../../../shared/run/recover-task.ts';
import { settleTask } from '../../../shared/run/settle-task.ts';
import { viewRun } from '../../../shared/run/views.ts';

const hold = (s, input) => holdTask(s, input, s.clock.now() + 14 * 60_000);

export const tasks = {
  plan: planTask,
  baseline: baselineTask,
  hold,
  observe: hold,
  settle: settleTask,
  recover: recoverTask,
  finish: finishTask,
};

/** Takes a started run to its end, as the state machine does on a good day, and gives its view. */
export async function driveRun(s, runId) {
  for (let task = 'plan'; task !== 'done';) {
    const { next, waitSeconds } = await tasks[task](s, { runId, task });
    await s.clock.sleep(waitSeconds * 1000);
    task = next;
  }
  s.executions.started.set(runId, 'ended');
  return viewRun(s, runId);
}
