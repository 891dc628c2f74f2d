import type { Uses } from '../ports/services.ts';
import { mapAtOnce } from '../store/batches.ts';
import { attempt } from './attempt.ts';
import { type Finishing, finishRun } from './finish.ts';
import { readKillSwitch } from './kill-state.ts';
import { readLive, updateLive } from './live.ts';
import { freeLocks, isQuarantined, readLocks } from './locks.ts';
import { aborted, errored } from './outcomes.ts';
import { retryQuarantined } from './quarantine.ts';
import { findRun, loadPlan, OPEN_RUNS } from './records.ts';
import { reasonToStop } from './resume.ts';
import type { Outcome, Run } from './run.ts';

type Sweeping = Finishing & Uses<'gauges'>;

const MINUTE_MS = 60_000;
/** Starting an execution, and Step Functions admitting that it has, both take less than this. */
const START_GRACE_MS = 2 * MINUTE_MS;
/** What a step may spend on top of its own settings: reaching hosts, and waiting for late metrics. */
const STEP_SLACK_MS = 60 * MINUTE_MS;

/** Finishes what the state machine did not, retries quarantined hosts and frees locks that nobody owns. */
export async function sweep(s: Sweeping): Promise<void> {
  const markers = await s.table.query<{ since: number }>({ partition: OPEN_RUNS });
  await mapAtOnce(markers, ({ key, value, revision }) =>
    attempt(s, `sweep ${key.sort}`, async () => {
      const run = await findRun(s, key.sort);
      if (!run && s.clock.now() - value.since > START_GRACE_MS) await s.table.delete(key, revision);
      const reason = run && (await reasonToFinish(s, run));
      if (reason) await finishRun(s, key.sort, reason);
    }),
  );

  const byRun = Map.groupBy(Object.values((await readLive(s)).quarantined), ({ runId }) => runId);
  for (const [runId, hosts] of byRun) {
    await attempt(s, `confirm the hosts of ${runId}`, async () => {
      const run = await findRun(s, runId);
      const hostIds = hosts.map(({ id }) => id);
      if (run) await retryQuarantined(s, run, hostIds);
    });
  }
  await freeStrays(s);
  s.gauges.record('QuarantinedTargets', Object.keys((await readLive(s)).quarantined).length);
  s.gauges.record('SweeperHeartbeat', 1);
}

async function reasonToFinish(s: Sweeping, run: Run): Promise<Outcome | undefined> {
  const now = s.clock.now();
  if (run.stop && now - run.stop.at > MINUTE_MS / 2) return run.stop;
  const stop = run.stop || run.phase === 'queued' ? undefined : reasonToStop(run, await readKillSwitch(s), now);
  if (stop) return stop;
  if (now > (await latestEnd(s, run))) return errored('stuck', 'The run went on for far longer than its plan allows');

  const state = await s.executions.state(run.id);
  if (state === 'ended') return aborted('interrupted', "The run's execution was stopped, timed out or crashed");
  // Whoever opened the run died before starting it. If that is too late by now, the run itself will say so.
  if (state === 'missing' && now - run.createdAt > START_GRACE_MS) {
    if (run.phase !== 'queued') return aborted('interrupted', "The run's execution no longer exists");
    await s.executions.start(run.id);
  }
  return undefined;
}

async function latestEnd(s: Uses, run: Run): Promise<number> {
  if (run.startedAt === undefined) return run.startBy + STEP_SLACK_MS;
  const { plan } = await loadPlan(s, run);
  const { timeoutMs, recoverWithinMs } = run.spec.rollback;
  return run.startedAt + plan.durationMs + plan.steps.length * (timeoutMs + recoverWithinMs + STEP_SLACK_MS);
}

/** A Lambda that outlived its run can take a lock after the run has given everything back. */
async function freeStrays(s: Uses): Promise<void> {
  const locks = [...(await readLocks(s)).values()];
  const holders = new Set([...locks.map(({ value }) => value.runId), ...Object.keys((await readLive(s)).runs)]);
  const runs = await mapAtOnce([...holders], async (id) => ({ id, run: await findRun(s, id) }));
  const over = new Set(runs.filter(({ run }) => !run || run.phase === 'finished').map(({ id }) => id));
  if (over.size === 0) return;
  // Read after the runs: one that is finished has already quarantined what it had to.
  const after = await updateLive(s, (live) => {
    const strays = Object.keys(live.runs).filter((id) => over.has(id));
    for (const id of strays) delete live.runs[id];
    return strays.length > 0;
  });
  await freeLocks(
    s,
    locks.filter(({ key, value }) => over.has(value.runId) && !isQuarantined(after, value.runId, key.sort)),
  );
}
