import { createHash } from 'node:crypto';
import type { Uses } from '../ports/services.ts';
import { auditTrigger } from './audit.ts';
import { findRun, OPEN_RUNS, runKey } from './records.ts';
import type { Outcome, Run, RunRequest } from './run.ts';
import { indexRun } from './summary.ts';

export interface Started {
  id: string;
  /** False when this trigger had been delivered before. */
  created: boolean;
}

/** The same trigger always gives the same id, which is what makes a second delivery harmless. */
function runIdOf({ spec, trigger, retries = 0 }: RunRequest): string {
  const identity = JSON.stringify([spec.id, trigger.kind, trigger.key, retries]);
  return `run-${createHash('sha256').update(identity).digest('hex').slice(0, 16)}`;
}

export function startRun(s: Uses<'executions'>, request: RunRequest): Promise<Started> {
  return open(s, request);
}

/** A skip is a run that is over before it starts, so it is listed, audited and announced like any other. */
export function recordSkip(s: Uses<'executions'>, request: RunRequest, outcome: Outcome): Promise<Started> {
  return open(s, request, { ...outcome, at: s.clock.now() });
}

async function open(s: Uses<'executions'>, request: RunRequest, stop?: Run['stop']): Promise<Started> {
  const id = runIdOf(request);
  const [known, trimmed] = await Promise.all([findRun(s, id), s.table.get(runKey(id, 'trimmed'))]);
  if (trimmed || (known && known.phase !== 'queued')) return { id, created: false };

  const fresh: Run = { ...request, id, createdAt: s.clock.now(), phase: 'queued', attempt: 0, step: -1, stop };
  // The sweeper's marker goes first: a run must never exist where the sweeper cannot find it.
  await s.table.put({ partition: OPEN_RUNS, sort: id }, { since: fresh.createdAt });
  const created = await s.table.put(runKey(id), fresh, { expect: null });
  const run = created ? fresh : ((await findRun(s, id)) ?? fresh);
  await Promise.all([indexRun(s, run), auditTrigger(s, run)]);
  await s.executions.start(id);
  return { id, created };
}
