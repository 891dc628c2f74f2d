import type { Uses } from '../ports/services.ts';
import { mapAtOnce } from '../store/batches.ts';
import { toTarget } from '../targets/hosts.ts';
import { OPT_IN_TAG, OPT_IN_VALUES } from '../targets/rules.ts';
import { isConfirmed } from './evidence.ts';
import type { HostView, Status } from './fleet-state.ts';
import { readKillSwitch } from './kill-state.ts';
import { readLive } from './live.ts';
import { readLocks } from './locks.ts';
import { unfinishedRuns } from './open-runs.ts';
import { loadPlan, plannedStep, stepKey } from './records.ts';
import type { Run, StepRecord } from './run.ts';
import { summarise } from './summary.ts';

async function faultedBy(s: Uses, run: Run): Promise<Status['faulted']> {
  const step = run.step < 0 ? undefined : (await s.table.get<StepRecord>(stepKey(run.id, run.step)))?.value;
  const liveAt = step?.liveAt;
  if (!step || liveAt === undefined || run.spec.mode === 'observe') return [];
  const planned = plannedStep((await loadPlan(s, run)).plan, run.step);
  const faults = planned.faults.map(({ type }) => type);
  return Object.entries(step.hosts)
    .filter(([, host]) => !isConfirmed(host) && !host.watcher)
    .map(([id, { injectedAt: since = liveAt }]) => ({
      id,
      runId: run.id,
      faults,
      since,
      until: since + planned.durationMs,
    }));
}

export async function readStatus(s: Uses): Promise<Status> {
  const [killSwitch = null, live, runs] = await Promise.all([readKillSwitch(s), readLive(s), unfinishedRuns(s)]);
  runs.sort((a, b) => a.createdAt - b.createdAt);
  return {
    killSwitch,
    runs: runs.map(summarise),
    faulted: (await mapAtOnce(runs, (run) => faultedBy(s, run))).flat(),
    quarantined: Object.values(live.quarantined),
  };
}

/** The running hosts that opted in. */
export async function listHosts(s: Uses<'fleet' | 'commands'>, app?: string): Promise<HostView[]> {
  const tags = { [OPT_IN_TAG]: OPT_IN_VALUES, ...(app === undefined ? {} : { app: [app] }) };
  const [instances, locks, { quarantined }] = await Promise.all([s.fleet.running(tags), readLocks(s), readLive(s)]);
  const online = new Set(instances.length > 0 ? await s.commands.online(instances.map(({ id }) => id)) : []);
  return instances.map((instance) => ({
    ...toTarget(instance),
    optIn: instance.tags[OPT_IN_TAG] ?? '',
    online: online.has(instance.id),
    lockedBy: locks.get(instance.id)?.value.runId ?? null,
    quarantined: instance.id in quarantined,
  }));
}
