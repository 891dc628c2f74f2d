import { appendAudit } from '../audit/append.ts';
import { Denied } from '../governance/denied.ts';
import type { Uses } from '../ports/services.ts';
import { LEASE_PREFIX } from '../protocol/lease.ts';
import { mapAtOnce } from '../store/batches.ts';
import { type Aborting, hurry, refuseQueued, stopRun } from './abort.ts';
import { attempt } from './attempt.ts';
import type { KillSwitch } from './fleet-state.ts';
import { KILL_SWITCH, storeKillSwitch } from './kill-state.ts';
import { stopLease } from './lease.ts';
import { type Live, readLive } from './live.ts';
import { counted, killedBy } from './outcomes.ts';
import type { Run } from './run.ts';
import { type Settling, SILENCE_MS, settle } from './settle.ts';

export type Killing = Aborting & Settling & Uses<'outbox'>;

export interface Pull {
  by: string;
  reason: string;
}

/** Inside API Gateway's limit. Whatever is left is the state machine's and the sweeper's. */
const REVERT_BUDGET_MS = 15_000;
const RECENT_LEASE_MS = 120_000;

/** Stops every run, and refuses new ones until released. Needs neither the API nor the state machine. */
export async function engageKillSwitch(s: Killing, pull: Pull): Promise<{ killSwitch: KillSwitch; runs: string[] }> {
  const mine: KillSwitch = { ...pull, at: s.clock.now() };
  const outcome = killedBy(mine);
  const runs: Run[] = [];
  let live: Live;
  let first: KillSwitch;
  try {
    first = await storeKillSwitch(s, mine);
    // Only now, since a run that this misses must be one that finds the switch.
    live = await readLive(s);
  } catch (error) {
    await stopRecentLeases(s, mine);
    throw error;
  }
  const disruption = (id: string): number => live.runs[id]?.disruption ?? 0;
  const ids = Object.keys(live.runs).sort((a, b) => disruption(b) - disruption(a));
  const stopped = await mapAtOnce(ids, (id) =>
    attempt(s, `stop ${id}`, async () => runs.push(await stopRun(s, id, outcome, pull.by))),
  );
  if (stopped.includes(false)) await attempt(s, 'stop the leases', () => stopRecentLeases(s, mine));
  runs.sort((a, b) => disruption(b.id) - disruption(a.id));

  await Promise.all([
    revertSilentHosts(s, runs, mine.at + REVERT_BUDGET_MS),
    attempt(s, 'refuse the queued runs', () => refuseQueued(s, () => true, outcome, pull.by)),
    attempt(s, 'audit the kill switch', () => auditPull(s, 'engaged', mine, ids)),
    attempt(s, 'tell the owners', () => tellOwners(s, mine, runs)),
    mapAtOnce(runs, (run) => hurry(s, run)),
  ]);
  return { killSwitch: first, runs: ids };
}

/** Without the table, the bucket still shows which leases are being renewed. */
async function stopRecentLeases(s: Uses<'leases'>, killSwitch: KillSwitch): Promise<void> {
  const recent = (await s.leases.list(LEASE_PREFIX)).filter(
    ({ modifiedAt }) => modifiedAt > killSwitch.at - RECENT_LEASE_MS,
  );
  await mapAtOnce(recent, ({ key }) => stopLease(s, key, killedBy(killSwitch)));
}

/** In the given order, one run at a time, since Run Command's rate is small. */
async function revertSilentHosts(s: Settling, runs: Run[], until: number): Promise<void> {
  const round = (run: Run): Promise<boolean> => attempt(s, `settle ${run.id}`, () => settle(s, run));
  const holding = runs.filter(({ phase }) => phase === 'holding' || phase === 'settling');
  // The first round starts every run's clock, so that their silences pass together.
  await mapAtOnce(holding, round);
  if (holding.length > 0) await s.clock.sleep(SILENCE_MS);
  for (const run of holding) if (s.clock.now() < until) await round(run);
}

function auditPull(
  s: Uses,
  what: 'engaged' | 'released',
  { by, reason, at }: KillSwitch,
  runs: string[],
): Promise<void> {
  const action = `kill-switch-${what}`;
  return appendAudit(s, {
    chain: 'system',
    key: `${action}:${at}:${by}`,
    action,
    actor: by,
    apps: [],
    detail: { reason, runs },
  });
}

async function tellOwners({ outbox }: Uses<'outbox'>, killSwitch: KillSwitch, runs: Run[]): Promise<void> {
  const lines = runs.map(({ id, spec }) => `${id} ${spec.id}${spec.owner ? ` (${spec.owner})` : ''}`);
  await outbox.notify({
    id: `kill-switch-${killSwitch.at}`,
    channels: [...new Set(runs.flatMap(({ spec }) => spec.notify.onFailure))],
    page: true,
    subject: `Squall: the kill switch is engaged, and stopped ${counted(runs.length, 'run')}`,
    text: [killedBy(killSwitch).reason, ...lines, 'Nothing runs until: squall kill --release'].join('\n'),
  });
}

/** False when it was not engaged. Audited first: a release lets faults in, so it may not go unrecorded. */
export async function releaseKillSwitch(s: Uses, pull: Pull): Promise<boolean> {
  const engaged = await s.table.get(KILL_SWITCH);
  if (!engaged) return false;
  await auditPull(s, 'released', { ...pull, at: s.clock.now() }, []);
  if (await s.table.delete(KILL_SWITCH, engaged.revision)) return true;
  throw new Denied(
    'conflict',
    'pulled-again',
    'The kill switch was pulled again meanwhile, and stays engaged. Find out why, then release it.',
  );
}
