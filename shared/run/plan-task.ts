import { ThrottledError } from '../ports/commands.ts';
import { timeKey } from '../store/keys.ts';
import { appsOfTargets } from '../targets/target.ts';
import { claim, claimRefusal, giveBack, killSwitchRefusal } from './claim.ts';
import { type Gated, gateRefusal } from './gate.ts';
import { readLive } from './live.ts';
import { isOutcome, makePlan, type Planning } from './make-plan.ts';
import { refused } from './outcomes.ts';
import { planKey, type StoredPlan, updateRun } from './records.ts';
import { resume, whenAt } from './resume.ts';
import type { Outcome, Plan, Run } from './run.ts';
import type { TaskInput, TaskResult } from './task.ts';

/** Refusals that end when another run, or a deployment, does. */
const WORTH_QUEUEING = ['locked', 'exclusive', 'quota', 'limit-in-use', 'deploying'];

/** A queued run's last pause can end just past its deadline. One more try then starts it, or says what it waited for. */
const LAST_TRY_MS = 60_000;

/** Resolves the targets and takes every lock, or none. */
export function planTask(s: Planning & Gated, { runId }: TaskInput): Promise<TaskResult> {
  return whenAt(s, runId, ['plan'], async (queued) => {
    if (s.clock.now() < queued.startAt) return resume(queued, queued.startAt - s.clock.now());
    let attempt = -1;
    const run = await updateRun(s, runId, (stored) => {
      attempt = stored.phase === 'queued' && !stored.stop ? stored.attempt + 1 : -1;
      return attempt < 0 ? undefined : { attempt };
    });
    if (attempt < 0) return resume(run);

    const plan = await planAndClaim(s, run).catch((error) => {
      if (!(error instanceof ThrottledError)) throw error;
      return refused('throttled', 'SSM throttled the calls that plan the run');
    });
    const now = s.clock.now();
    const pauseMs = queuePauseMs(run, now);
    const mayWait = isOutcome(plan) && (plan.code === 'throttled' || (run.queue && WORTH_QUEUEING.includes(plan.code)));
    const queues = mayWait && now + pauseMs < run.startBy;
    const after = await updateRun(s, runId, (stored) => {
      if (stored.attempt !== attempt || stored.stop || queues) return undefined;
      if (isOutcome(plan)) return { stop: { ...plan, at: now } };
      return { phase: 'baseline', startedAt: now, apps: appsOfTargets(plan.targets) };
    });
    if (after.attempt === attempt && after.startedAt !== undefined) return resume(after);
    await giveBack(s, run);
    return resume(after, pauseMs);
  });
}

/** Grows with the wait, so that an hour in the queue stays far inside the execution's history limit. */
function queuePauseMs(run: Run, now: number): number {
  return Math.min(60_000, Math.max(1000, (now - run.startAt) / 10));
}

async function planAndClaim(s: Planning & Gated, run: Run): Promise<Plan | Outcome> {
  if (s.clock.now() > run.startBy + (run.queue ? LAST_TRY_MS : 0))
    return refused('too-late', `The run had to start by ${timeKey(run.startBy)}`);
  const [killed, live] = await Promise.all([killSwitchRefusal(s), readLive(s)]);
  const plan = killed ?? (await makePlan(s, run.spec, live, run.id));
  if (isOutcome(plan)) return plan;
  const refusal = (await gateRefusal(s, run, plan)) ?? claimRefusal(s, run.spec, plan, live, run.id);
  if (refusal) return refusal;
  await s.table.put<StoredPlan>(planKey(run), { plan, release: await s.commands.currentRelease() });
  return (await claim(s, run, plan)) ?? plan;
}
