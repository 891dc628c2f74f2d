import type { StackRequest } from '../../events/stack-request.ts';
import { sealAudit } from '../audit/seal.ts';
import { TIME_INDEX } from '../audit/store.ts';
import { copyToVault } from '../governance/vault-copies.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { isConfirmed } from '../run/evidence.ts';
import { storeKillSwitch } from '../run/kill-state.ts';
import { engageKillSwitch } from '../run/kill-switch.ts';
import { readLive } from '../run/live.ts';
import { someOf } from '../run/outcomes.ts';
import { findRun, OPEN_RUNS, stepKey } from '../run/records.ts';
import type { StepRecord } from '../run/run.ts';
import { sweep } from '../run/sweep.ts';
import { mapAtOnce } from '../store/batches.ts';
import type { ServicesOf } from './functions.ts';

type Sweeper = ServicesOf<'sweeper'>;

const DELETION = { by: 'cloudformation', reason: 'The stack is being removed' };
const SWEEP_EVERY_MS = 2000;
const REFUSED_UPDATE: Key = { partition: 'stack', sort: 'refused-update' };

async function openRuns({ table }: Uses): Promise<string[]> {
  return (await table.query({ partition: OPEN_RUNS })).map(({ key }) => key.sort);
}

/** Such a stack may be rolling back its creation, which one locked object in the audit bucket would prevent. */
async function closeUnused(s: Uses): Promise<boolean> {
  if ((await s.table.query({ partition: TIME_INDEX, limit: 1 })).length > 0) return false;
  await storeKillSwitch(s, { ...DELETION, at: s.clock.now() });
  return (await openRuns(s)).length === 0;
}

/** A fault on a host ends with its lease, but nothing outside the stack would start an instance or uncordon a node. */
async function cleanUp(s: Sweeper, region: string, until: number): Promise<string | undefined> {
  if (await closeUnused(s)) return undefined;
  await engageKillSwitch(s, DELETION);
  for (; ; await s.clock.sleep(SWEEP_EVERY_MS)) {
    await sweep(s);
    // In this order, because a run quarantines its targets before it closes.
    const open = await openRuns(s);
    const quarantined = Object.keys((await readLive(s)).quarantined);
    if (open.length + quarantined.length === 0) break;
    if (s.clock.now() < until) continue;
    const left =
      open.length > 0
        ? `These runs are still cleaning up: ${someOf(open)}. Wait for them`
        : `These may still carry a fault: ${someOf(quarantined)}. Check each, run "squall hosts release" for it`;
    return `${left}, then delete the stack again. The kill switch stays engaged.`;
  }
  await sealAudit(s, (record) => copyToVault(s, record, region));
  return undefined;
}

async function faultedThroughApi(s: Uses): Promise<string[]> {
  const { runs, quarantined } = await readLive(s);
  const ids = new Set([...Object.keys(runs), ...Object.values(quarantined).map(({ runId }) => runId)]);
  const targets = await mapAtOnce([...ids], async (id) => {
    const run = await findRun(s, id);
    const step = run && (await s.table.get<StepRecord>(stepKey(id, run.step)));
    return Object.entries(step?.value.hosts ?? {})
      .filter(([target, host]) => host.api && !isConfirmed(host) && (runs[id] || quarantined[target]))
      .map(([target]) => target);
  });
  return targets.flat();
}

/** A refusal rolls the stack back, which gives the functions their reach again. */
async function checkUpdate(s: Uses, before: string[], after: string[]): Promise<string | undefined> {
  // The rollback arrives as an update from the refused state, and must go through.
  const isRollback = (await s.table.get<string[]>(REFUSED_UPDATE))?.value.join() === before.join();
  const dropped = isRollback ? [] : before.filter((one) => !after.includes(one));
  const faulted = dropped.length > 0 ? await faultedThroughApi(s) : [];
  if (faulted.length === 0) {
    await s.table.delete(REFUSED_UPDATE);
    return undefined;
  }
  await s.table.put(REFUSED_UPDATE, after);
  return `Undoing the fault on ${someOf(faulted)} may need what this update drops: ${someOf(dropped)}. Deploy again when the run has ended.`;
}

/** Gives the reason why CloudFormation must not go on, if there is one. It stops waiting for runs at `until`. */
export async function objectionTo(
  s: Sweeper,
  { RequestType, ResourceProperties, OldResourceProperties }: StackRequest,
  { region, until }: { region: string; until: number },
): Promise<string | undefined> {
  if (ResourceProperties.Duty === 'first-heartbeat') {
    if (RequestType === 'Create') s.gauges.record('SweeperHeartbeat', 1);
    return undefined;
  }
  if (RequestType === 'Update') return checkUpdate(s, OldResourceProperties?.Reach ?? [], ResourceProperties.Reach);
  return RequestType === 'Delete' ? cleanUp(s, region, until) : undefined;
}
