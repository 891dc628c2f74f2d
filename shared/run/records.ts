import type { ArmedChecks, Samples } from '../checks/result.ts';
import { mergeSamples } from '../checks/samples.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { update } from '../store/update.ts';
import type { Outcome, Plan, PlannedStep, Run, StepRecord } from './run.ts';

export interface StoredPlan {
  plan: Plan;
  /** The agent and document version that the run keeps to. */
  release: string;
}

/** Runs that still need work, so that the sweeper never scans. */
export const OPEN_RUNS = 'open-runs';

export function runPartition(runId: string): string {
  return `run#${runId}`;
}

export function runKey(runId: string, part = 'head'): Key {
  return { partition: runPartition(runId), sort: part };
}

export function planKey(run: Pick<Run, 'id' | 'attempt'>): Key {
  return runKey(run.id, `plan#${run.attempt}`);
}

export function stepKey(runId: string, index: number): Key {
  return runKey(runId, `step#${String(index).padStart(4, '0')}`);
}

export async function findRun({ table }: Uses, runId: string): Promise<Run | undefined> {
  return (await table.get<Run>(runKey(runId)))?.value;
}

export async function updateRun(s: Uses, runId: string, change: (run: Run) => Partial<Run> | undefined): Promise<Run> {
  const run = await update<Run>(s, runKey(runId), (stored) => {
    const changes = stored && change(stored);
    return changes && { ...stored, ...changes };
  });
  if (!run) throw new Error(`There is no run ${runId}`);
  return run;
}

/** The first reason stays. */
export function markStopped(s: Uses, runId: string, outcome: Outcome, by?: string): Promise<Run> {
  return updateRun(s, runId, (run) => (run.stop ? undefined : { stop: { ...outcome, by, at: s.clock.now() } }));
}

/** Only for a run that has left the queue. */
export async function loadPlan({ table }: Uses, run: Run): Promise<StoredPlan> {
  const stored = await table.get<StoredPlan>(planKey(run));
  if (!stored) throw new Error(`Run ${run.id} has no plan`);
  return stored.value;
}

export function plannedStep(plan: Plan, index: number): PlannedStep {
  const step = plan.steps[index];
  if (!step) throw new Error(`The plan has no step ${index}`);
  return step;
}

export async function loadArmed({ table }: Uses, runId: string): Promise<ArmedChecks | undefined> {
  return (await table.get<ArmedChecks>(runKey(runId, 'armed')))?.value;
}

/** Creates the record on first use. `change` edits a private copy in place. */
export async function updateStep(
  s: Uses,
  runId: string,
  index: number,
  change: (step: StepRecord) => void = () => {},
): Promise<StepRecord> {
  const blank: StepRecord = { index, begunAt: s.clock.now(), commandIds: [], reverts: [], hosts: {}, checks: [] };
  const step = await update<StepRecord>(s, stepKey(runId, index), (stored) => {
    const before = JSON.stringify(stored);
    const draft = stored ?? structuredClone(blank);
    change(draft);
    return JSON.stringify(draft) === before ? undefined : draft;
  });
  return step ?? blank;
}

export async function saveSamples(s: Uses, runId: string, fresh: Samples): Promise<void> {
  if (Object.keys(fresh).length === 0) return;
  await update<Samples>(s, runKey(runId, 'samples'), (stored = {}) => {
    const merged = mergeSamples(stored, fresh);
    return JSON.stringify(merged) === JSON.stringify(stored) ? undefined : merged;
  });
}
