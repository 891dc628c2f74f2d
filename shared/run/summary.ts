import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { timeKey } from '../store/keys.ts';
import type { Run, RunSummary } from './run.ts';

export function appsOf(run: Pick<Run, 'spec' | 'apps'>): string[] {
  return run.apps ?? [...new Set(run.spec.targets.flatMap(({ app }) => app ?? []))];
}

/** The verdict shows only once the locks are free, so that whoever waits for it can start the next run. */
export function summarise(run: Run): RunSummary {
  const result = run.phase === 'finished' ? run.result : undefined;
  return {
    id: run.id,
    template: run.spec.id,
    apps: appsOf(run),
    faults: [...new Set(run.spec.steps.flat().map(({ type }) => type))],
    mode: run.spec.mode,
    trigger: run.trigger,
    phase: run.phase,
    createdAt: run.createdAt,
    endedAt: result ? (run.endedAt ?? null) : null,
    verdict: result?.verdict ?? null,
    cleanup: result?.cleanup ?? null,
    code: result?.code ?? null,
    reason: result?.reason ?? null,
  };
}

export function indexPartition(template?: string): string {
  return template === undefined ? 'runs' : `runs#${template}`;
}

export function indexKeys({ id, template, createdAt }: RunSummary): Key[] {
  const sort = `${timeKey(createdAt)}#${id}`;
  return [indexPartition(), indexPartition(template)].map((partition) => ({ partition, sort }));
}

export async function indexRun({ table }: Uses, run: Run): Promise<void> {
  const summary = summarise(run);
  const options = run.phase === 'finished' ? {} : { expect: null };
  await Promise.all(indexKeys(summary).map((key) => table.put(key, summary, options)));
}
