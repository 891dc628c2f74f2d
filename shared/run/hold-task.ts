import { apiUseOf } from './api-step.ts';
import { auditRun } from './audit.ts';
import { Hold, type Holding } from './hold.ts';
import { readLocks } from './locks.ts';
import { errored } from './outcomes.ts';
import { needsReconnection } from './reconnection.ts';
import { loadArmed, loadPlan, markStopped, plannedStep, updateRun, updateStep } from './records.ts';
import { resume, whenAt } from './resume.ts';
import { scopeOf } from './scope.ts';
import type { TaskInput, TaskResult } from './task.ts';

/** Injects one step and stays with it. At `handOverAt` it leaves the lease standing, for the next invocation. */
export function holdTask(s: Holding, { runId, task }: TaskInput, handOverAt: number): Promise<TaskResult> {
  return whenAt(s, runId, [task === 'observe' ? 'observe' : 'hold'], async (run) => {
    const [stored, armed, locks] = await Promise.all([loadPlan(s, run), loadArmed(s, runId), readLocks(s)]);
    const { faults, targetIds, durationMs } = plannedStep(stored.plan, run.step);
    const unlocked = targetIds.find((id) => locks.get(id)?.value.runId !== runId);
    if (unlocked || !armed) {
      const reason = unlocked ? `The run no longer holds the lock on ${unlocked}` : 'The run has no baseline';
      return resume(await markStopped(s, runId, errored('internal-error', reason)));
    }

    await auditRun(s, run, {
      action: run.spec.mode === 'observe' ? 'observing' : 'injecting',
      part: run.step,
      detail: { step: run.step, faults, durationMs, targets: targetIds, seed: stored.plan.seed },
    });
    const viaApi = run.spec.mode === 'inject' && apiUseOf(faults) !== undefined;
    const step = await updateStep(s, runId, run.step, (record) => {
      if (record.stoppedAt !== undefined) return;
      for (const { id, hostId, pod } of scopeOf(stored.plan, run.step).targets)
        record.hosts[id] ??= pod ? { hostId, pod } : {};
      if (viaApi && stored.plan.watcher) record.hosts[stored.plan.watcher.id] ??= { watcher: true };
      if (needsReconnection(run.spec, faults)) record.reconnection ??= {};
      // One agent has no others to wait for.
      if (targetIds.length === 1 && !viaApi) record.liveAt ??= s.clock.now();
    });
    const ended = step.stoppedAt !== undefined || (await new Hold(s, { run, stored, armed, step }).until(handOverAt));
    if (!ended) return resume(run);
    return resume(
      await updateRun(s, runId, (now) =>
        now.phase === 'holding' && now.step === run.step ? { phase: 'settling' } : undefined,
      ),
    );
  });
}
