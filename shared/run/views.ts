import type { Page } from '../api/routes.ts';
import type { ArmedChecks, Samples } from '../checks/result.ts';
import type { Uses } from '../ports/services.ts';
import { mapAtOnce } from '../store/batches.ts';
import { measure } from '../verdict/measures.ts';
import { getRunImpact } from '../verdict/severity.ts';
import { findRun, planKey, runPartition, type StoredPlan } from './records.ts';
import type { Run, RunSummary, RunView, StepRecord } from './run.ts';
import { indexPartition, summarise } from './summary.ts';

/** With `asFinished`, the verdict shows as soon as it is written. */
export async function viewRun({ table }: Uses, runId: string, asFinished = false): Promise<RunView | undefined> {
  // "head" sorts before the steps, so they are never older than the verdict that it holds.
  const items = await table.query<unknown>({ partition: runPartition(runId) });
  const part = <T>(sort: string): T | undefined => items.find(({ key }) => key.sort === sort)?.value as T | undefined;
  const run = part<Run>('head');
  if (!run) return undefined;
  const summary = summarise(asFinished ? { ...run, phase: 'finished' } : run);
  const plan = run.startedAt === undefined ? null : (part<StoredPlan>(planKey(run).sort)?.plan ?? null);
  const steps = items.filter(({ key }) => key.sort.startsWith('step#')).map(({ value }) => value as StepRecord);
  const samples = part<Samples>('samples') ?? {};
  return {
    ...summary,
    spec: run.spec,
    templateVersion: run.templateVersion,
    startAt: run.startAt,
    startedAt: run.startedAt ?? null,
    step: run.step,
    targets: plan?.targets ?? [],
    plan,
    armed: part<ArmedChecks>('armed') ?? null,
    steps,
    samples,
    replay: part<RunView['replay']>('replay'),
    measures: summary.verdict && measure({ spec: run.spec, plan, steps, samples }, summary.verdict),
    impact: getRunImpact(run.spec, steps),
  };
}

/** Newest first. */
export async function listRuns(
  s: Uses,
  { template, limit = 20, after }: { template?: string; limit?: number; after?: string },
): Promise<Page<RunSummary>> {
  const partition = indexPartition(template);
  const found = await s.table.query<RunSummary>({ partition, to: after, descending: true, limit: limit + 2 });
  const rest = found.filter(({ key }) => key.sort !== after);
  const page = rest.slice(0, limit);
  // The index is written when a run opens and when it ends; in between, the run itself knows better.
  const items = await mapAtOnce(page, async ({ value }) => {
    const run = value.verdict === null ? await findRun(s, value.id) : undefined;
    return run ? summarise(run) : value;
  });
  return { items, next: rest.length > limit ? (page.at(-1)?.key.sort ?? null) : null };
}
