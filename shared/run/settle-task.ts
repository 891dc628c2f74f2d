import { updateRun } from './records.ts';
import { pollBriefly, resume, whenAt } from './resume.ts';
import { type Settling, settle } from './settle.ts';
import type { TaskInput, TaskResult } from './task.ts';

export function settleTask(s: Settling, { runId }: TaskInput): Promise<TaskResult> {
  return whenAt(s, runId, ['settle'], async (run) => {
    const waitMs = await pollBriefly(s, () => settle(s, run));
    if (waitMs > 0) return resume(run, waitMs);
    return resume(
      await updateRun(s, runId, (now) =>
        now.phase === 'settling' && now.step === run.step ? { phase: 'recovering' } : undefined,
      ),
    );
  });
}
