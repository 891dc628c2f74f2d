import type { Span } from '../checks/result.ts';
import type { Uses } from '../ports/services.ts';
import { mapAtOnce } from '../store/batches.ts';
import { afterPrefix, timeKey } from '../store/keys.ts';
import { faultSpan } from './evidence.ts';
import type { Live } from './live.ts';
import { OPEN_RUNS, runKey, runPartition } from './records.ts';
import type { RunSummary, RunView } from './run.ts';
import { indexKeys, indexPartition } from './summary.ts';

const DAY_MS = 86_400_000;
/** Baselines look back 28 days, and no trigger is delivered again after this long. */
const REMEMBERED_MS = 35 * DAY_MS;
const MOST_TRIMMED_AT_ONCE = 25;

/** Notes when the run disturbed its services, recovery included, so that later baselines can leave that out. */
export async function recordFaultWindows({ table }: Uses, view: RunView): Promise<void> {
  const spans = view.spec.mode === 'inject' ? view.steps.flatMap((step) => faultSpan(step) ?? []) : [];
  if (spans[0] === undefined || view.faults.every((type) => type === 'noop')) return;
  const span: Span = { from: spans[0].from, to: view.steps.at(-1)?.recoveredAt ?? view.endedAt ?? spans[0].to };
  const sort = `${timeKey(span.to)}#${view.id}`;
  await mapAtOnce(view.apps, (app) =>
    table.put({ partition: `faults#${app}`, sort }, span, { expiresAt: span.to + REMEMBERED_MS }),
  );
}

/** When finished experiments disturbed any of these services. */
export async function faultWindows({ table }: Uses, apps: string[], from: number, to: number): Promise<Span[]> {
  const found = await mapAtOnce(apps, (app) => table.query<Span>({ partition: `faults#${app}`, from: timeKey(from) }));
  return found.flatMap((items) => items.map(({ value }) => value)).filter((span) => span.from <= to);
}

/**
 * Keeps the template's newest runs, the one that has just ended and any that the sweeper still works on. Refusals are
 * counted apart, or the slots that a long run skips would push that very run out. The audit is never trimmed.
 */
export async function trimHistory(s: Uses, ended: RunSummary, keep: number, { quarantined }: Live): Promise<void> {
  const { table } = s;
  const query = { partition: indexPartition(ended.template), to: afterPrefix(''), descending: true };
  const newest = await table.query<RunSummary>({ ...query, limit: 2 * keep + MOST_TRIMMED_AT_ONCE });
  const over = newest.map(({ value }) => value).filter(({ verdict }) => verdict !== null);
  const kinds = Map.groupBy(over, ({ verdict }) => verdict === 'refused');
  const old = [...kinds.values()].flatMap((runs) => runs.slice(keep));
  const inQuarantine = new Set(Object.values(quarantined).map(({ runId }) => runId));
  for (const summary of old) {
    const { id } = summary;
    if (id === ended.id || inQuarantine.has(id) || (await table.get({ partition: OPEN_RUNS, sort: id }))) continue;
    // The marker still tells a trigger that is delivered again from a new one.
    await table.put(runKey(id, 'trimmed'), {}, { expiresAt: s.clock.now() + REMEMBERED_MS });
    const parts = (await table.query({ partition: runPartition(id) })).filter(({ key }) => key.sort !== 'trimmed');
    await mapAtOnce(parts, ({ key }) => table.delete(key));
    for (const key of indexKeys(summary)) await table.delete(key);
  }
}
