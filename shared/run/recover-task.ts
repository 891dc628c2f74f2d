import { judgeChecks } from '../checks/judge.ts';
import { checkRecovery } from '../checks/recovery.ts';
import type { ArmedChecks } from '../checks/result.ts';
import type { Uses } from '../ports/services.ts';
import { getTrafficWaitMs, readTrafficImpact } from '../traffic/experiment/impact.ts';
import { breachOf, judgeStep, mishapOf } from '../verdict/judge.ts';
import { followApiRecovery, getApiRecoveryDelayMs } from './api-recovery.ts';
import { auditRevert } from './audit.ts';
import { collectReports, faultSpan, noteChecks, unconfirmedHosts } from './evidence.ts';
import { readKillSwitch } from './kill-state.ts';
import { loadArmed, loadPlan, markStopped, plannedStep, saveSamples, updateRun, updateStep } from './records.ts';
import { pollBriefly, reasonToStop, resume, whenAt } from './resume.ts';
import type { Outcome, Plan, Run, StepRecord } from './run.ts';
import { scopeOf } from './scope.ts';
import type { TaskInput, TaskResult } from './task.ts';

type Recovering = Uses<'leases' | 'metrics' | 'policy' | 'kubernetes' | 'fleet' | 'listenerReader'>;

/** A host's own wait for recovery ends at `recover-within`; this leaves time for its report. */
const REPORT_GRACE_MS = 10_000;

/** Waits for the data that covers the fault and for the service to recover, judges the step, and picks what follows. */
export function recoverTask(s: Recovering, { runId }: TaskInput): Promise<TaskResult> {
  return whenAt(s, runId, ['recover'], async (run) => {
    const [{ plan }, armed, killSwitch] = await Promise.all([loadPlan(s, run), loadArmed(s, runId), readKillSwitch(s)]);
    if (!armed) throw new Error(`Run ${runId} has no baseline`);
    const stop = reasonToStop(run, killSwitch, s.clock.now());
    if (stop) return resume(await markStopped(s, runId, stop));

    await auditRevert(s, run, await updateStep(s, runId, run.step));
    const waitMs = await pollBriefly(s, () => judgeWhenKnown(s, run, plan, armed));
    const { outcome } = await updateStep(s, runId, run.step);
    if (!outcome) return resume(run, waitMs);

    if (!mayGoOn(outcome, plan, run.step)) return resume(await markStopped(s, runId, outcome));
    const restUntil = s.clock.now() + run.spec.restMs;
    const rested = await updateRun(s, runId, (now) =>
      now.phase === 'recovering' && now.step === run.step ? { phase: 'resting', restUntil } : undefined,
    );
    return resume(rested, run.spec.restMs);
  });
}

/** Without a check the next fault may follow, but a ramp widens only after a steady state that was seen to hold. */
function mayGoOn({ verdict, code }: Outcome, plan: Plan, index: number): boolean {
  const next = plan.steps[index + 1];
  const widens = next?.targetIds.length !== plannedStep(plan, index).targetIds.length;
  return next !== undefined && (verdict === 'passed' || code === 'observed' || (code === 'no-check' && !widens));
}

/** Gives how long to wait before asking again, or 0 once the step has its outcome. */
async function judgeWhenKnown(s: Recovering, run: Run, plan: Plan, armed: ArmedChecks): Promise<number> {
  const step = await collectReports(s, run.id, await updateStep(s, run.id, run.step));
  const span = faultSpan(step);
  const conclude = async (changes: Partial<StepRecord>, recovery?: Outcome): Promise<0> => {
    const trafficImpact = span && (await readTrafficImpact(s, run, span));
    await updateStep(s, run.id, run.step, (record) => {
      if (record.outcome) return;
      Object.assign(record, changes, trafficImpact && { trafficImpact });
      record.outcome = judgeStep(run.spec, plannedStep(plan, run.step), record, recovery);
    });
    return 0;
  };
  // With a fault perhaps still on, or one that never ran as planned, recovery would prove nothing.
  if (step.outcome || !span || unconfirmedHosts(step).length > 0 || (mishapOf(step) && !breachOf(step)))
    return conclude({});

  // Before the checks, since waiting for their data would add to the measured time to recover.
  const followed = await followApiRecovery(s, run.id, step, run.spec.rollback.recoverWithinMs);
  const apiDelayMs = getApiRecoveryDelayMs(followed, run.spec.rollback.recoverWithinMs, s.clock.now());
  const scope = scopeOf(plan, run.step);
  if (step.judgedAt === undefined) {
    const trafficWaitMs = await getTrafficWaitMs(s, run, span);
    if (trafficWaitMs > 0) return Math.min(apiDelayMs, trafficWaitMs);
    const during = await judgeChecks(s, run.spec, armed, scope, span);
    if ('waitMs' in during) return Math.min(apiDelayMs, Math.max(1, during.waitMs));
    await saveSamples(s, run.id, during.samples);
    await updateStep(s, run.id, run.step, (record) => {
      noteChecks(record, during.results);
      record.judgedAt ??= s.clock.now();
    });
  }
  const after = await checkRecovery(s, run.spec, armed, scope, span.to);
  await saveSamples(s, run.id, after.samples);
  if ('waitMs' in after) return Math.min(apiDelayMs, Math.max(1, after.waitMs));

  const hosts = Object.values(followed.hosts).filter(({ ended, injectedAt }) => ended && injectedAt !== undefined);
  const waitedMs = s.clock.now() - span.to;
  if (hosts.some(({ recovery }) => !recovery) && waitedMs < run.spec.rollback.recoverWithinMs + REPORT_GRACE_MS) {
    return Math.min(apiDelayMs, 20_000, Math.max(200, waitedMs / 4));
  }
  if ('outcome' in after) return conclude({}, after.outcome);
  const backAt = hosts.map(({ ended, recovery }) =>
    ended && recovery?.recovered ? ended.at + recovery.afterMs : Infinity,
  );
  const recoveredAt = Math.max(after.recoveredAt, ...backAt);
  return conclude({ recoveredAt: recoveredAt < Infinity ? recoveredAt : undefined });
}
