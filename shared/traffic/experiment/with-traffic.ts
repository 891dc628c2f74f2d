import type { Services, Uses } from '../../ports/services.ts';
import { leaseKey } from '../../protocol/lease.ts';
import { attempt } from '../../run/attempt.ts';
import { stopLease } from '../../run/lease.ts';
import { findRun, loadPlan, markStopped } from '../../run/records.ts';
import { resume } from '../../run/resume.ts';
import { goTo, type TaskInput, type TaskResult } from '../../run/task.ts';
import { ReplayKeeper } from './keeper.ts';
import { isGenerated, REPLAY_STEP } from './protocol.ts';
import { metricsWithReplay } from './read-metrics.ts';
import { startReplay } from './start.ts';
import { findWarmUpRefusal } from './warm-up.ts';

export type TaskServices = Uses<'leases' | 'policy'> & Partial<Pick<Services, 'metrics' | 'launcher' | 'commands'>>;
export type Task<S> = (s: S, input: TaskInput, handOverAt: number) => Promise<TaskResult>;

/** Runs one of the state machine's tasks, and around it starts, keeps up or ends the run's replay, if it has one. */
export async function withTraffic<S extends TaskServices>(
  task: Task<S>,
  s: S,
  input: TaskInput,
  handOverAt: number,
): Promise<TaskResult> {
  const run = input.task === 'plan' ? undefined : await findRun(s, input.runId);
  const traffic = run?.spec.traffic;
  if (!traffic || run.startedAt === undefined) return task(s, input, handOverAt);
  if (run.stop || input.task === 'finish') {
    const stopping = attempt(s, 'stop the replay', () => stopLease(s, leaseKey(run.id, REPLAY_STEP), run.stop));
    return task(s, input, handOverAt).finally(() => stopping);
  }
  const { plan, release } = await loadPlan(s, run);
  if (!plan.replay) throw new Error(`The plan of ${run.id} has no replay`);
  const keeper = new ReplayKeeper(s, run.id, plan.replay);
  const { launcher, commands, metrics } = s;
  if (run.warmAt === undefined) {
    // Only these two may send a command to a host.
    if (!launcher || !commands) return goTo(run.id, run.spec.mode === 'observe' ? 'observe' : 'hold');
    return resume(await startReplay({ ...s, launcher, commands }, run, traffic, release, keeper));
  }
  const { warmAt } = run;
  return keeper.during(async () => {
    if (isGenerated(traffic) && run.phase === 'baseline') {
      await s.clock.sleep(Math.max(0, Math.min(warmAt, handOverAt) - s.clock.now()), keeper.signal);
      if (keeper.signal.aborted || handOverAt < warmAt) return resume(run);
      const refusal = findWarmUpRefusal(run.spec, await keeper.status());
      if (refusal) return resume(await markStopped(s, run.id, refusal));
    }
    const result = await task({ ...s, metrics: metrics && metricsWithReplay(s, metrics, run) }, input, handOverAt);
    // Nothing renews a lease in a Wait state, so the wait is spent here. A task that comes early waits again.
    await s.clock.sleep(Math.max(0, Math.min(result.waitSeconds * 1000, handOverAt - s.clock.now())), keeper.signal);
    return { ...result, waitSeconds: 0 };
  });
}
