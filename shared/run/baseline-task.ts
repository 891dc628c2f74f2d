import { armChecks } from '../checks/arm.ts';
import type { ArmedChecks } from '../checks/result.ts';
import { type Hindrance, hindranceToStep } from '../checks/steady.ts';
import { podsAmong, podsRefusal } from '../kubernetes/plan.ts';
import type { Uses } from '../ports/services.ts';
import { type Gated, gateRefusal } from './gate.ts';
import { readKillSwitch } from './kill-state.ts';
import { loadArmed, loadPlan, markStopped, plannedStep, runKey, saveSamples, updateRun } from './records.ts';
import { pollBriefly, reasonToStop, resume, whenAt } from './resume.ts';
import type { Outcome, Plan, Run } from './run.ts';
import { scopeOf } from './scope.ts';
import type { TaskInput, TaskResult } from './task.ts';

type Baselining = Uses<'metrics' | 'policy' | 'kubernetes'> & Gated;

/** Before the first step, measures the baseline. Before every step, asks whether the service is steady and the run may go on. */
export function baselineTask(s: Baselining, { runId }: TaskInput): Promise<TaskResult> {
  return whenAt(s, runId, ['baseline'], async (run) => {
    const restMs = (run.restUntil ?? run.warmAt ?? 0) - s.clock.now();
    if (restMs > 0) return resume(run, restMs);
    const [{ plan }, armed] = await Promise.all([loadPlan(s, run), loadArmed(s, runId)]);
    const steady = await untilSteady(s, () => (armed ? lookAgain(s, run, plan, armed) : arm(s, run, plan)));
    const stop = steady.outcome ?? (await reasonNotToBegin(s, run, plan));
    if (stop) return resume(await markStopped(s, runId, stop));
    if (steady.waitMs > 0) return resume(run, steady.waitMs);
    return resume(
      await updateRun(s, runId, (stored) =>
        stored.stop || stored.step !== run.step ? undefined : { phase: 'holding', step: run.step + 1 },
      ),
    );
  });
}

async function untilSteady(
  s: Uses,
  look: () => Promise<Hindrance | undefined>,
): Promise<{ waitMs: number; outcome?: Outcome }> {
  let outcome: Outcome | undefined;
  const waitMs = await pollBriefly(s, async () => {
    const hindrance = await look();
    if (hindrance && 'waitMs' in hindrance) return Math.max(1, hindrance.waitMs);
    outcome = hindrance?.outcome;
    return 0;
  });
  return { waitMs, outcome };
}

async function arm(s: Baselining, run: Run, plan: Plan): Promise<Hindrance | undefined> {
  const answer = await armChecks(s, run.spec, scopeOf(plan, 0), run.warmAt ?? run.startedAt ?? run.createdAt);
  if (!('armed' in answer)) return answer;
  await saveSamples(s, run.id, answer.samples);
  await s.table.put(runKey(run.id, 'armed'), answer.armed, { expect: null });
  return undefined;
}

async function lookAgain(s: Baselining, run: Run, plan: Plan, armed: ArmedChecks): Promise<Hindrance | undefined> {
  if (run.restUntil === undefined) return undefined;
  const index = run.step + 1;
  return hindranceToStep(s, run.spec, armed, scopeOf(plan, index), { index, dueAt: run.restUntil });
}

/** Waiting for data and for recovery takes time that no plan can know, so a blackout may have come nearer. */
async function reasonNotToBegin(s: Baselining, run: Run, plan: Plan): Promise<Outcome | undefined> {
  const { durationMs } = plannedStep(plan, run.step + 1);
  const stop = reasonToStop(run, await readKillSwitch(s), s.clock.now());
  if (stop) return stop;
  return (await gateRefusal(s, run, { ...plan, durationMs })) ?? podsRefusal(s, run.spec.mode, podsAmong(plan.targets));
}
