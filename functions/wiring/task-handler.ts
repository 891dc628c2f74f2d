import type { TaskInput, TaskName, TaskResult } from '../../shared/run/task.ts';
import { type Task, type TaskServices, withTraffic } from '../../shared/traffic/experiment/with-traffic.ts';
import { type Handler, lambdaHandler } from './handler.ts';

/** Time for the slowest call that may be under way when a long task should hand over to the next invocation. */
const HAND_OVER_MARGIN_MS = 60_000;

export function taskHandler<S extends TaskServices>(
  s: S,
  tasks: Partial<Record<TaskName, Task<S>>>,
): Handler<TaskInput, TaskResult> {
  return lambdaHandler(s.log, async (input, context) => {
    const task = tasks[input.task];
    if (!task || !input.runId)
      throw new Error(`Expected a runId, and one of the tasks ${Object.keys(tasks).join(', ')}`);
    const result = await withTraffic(
      task,
      s,
      input,
      s.clock.now() + context.getRemainingTimeInMillis() - HAND_OVER_MARGIN_MS,
    );
    s.log.info('Task done', { task: input.task, ...result });
    return result;
  });
}
