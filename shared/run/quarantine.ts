import type { Uses } from '../ports/services.ts';
import { serviceOf } from '../targets/target.ts';
import { undoApiTargets } from './api-step.ts';
import { auditRun } from './audit.ts';
import { type Confirming, readConfirmations, sendReverts } from './confirm.ts';
import { collectReports, unconfirmedHosts } from './evidence.ts';
import { readLive, updateLive } from './live.ts';
import { freeLocksWhere, isQuarantined } from './locks.ts';
import { findRun, updateRun, updateStep } from './records.ts';
import type { Run, RunView, StepRecord } from './run.ts';
import { indexRun } from './summary.ts';

/** Frees the run's services and clean hosts. The same write that frees the services quarantines the other hosts. */
export async function releaseRun(s: Uses, run: Run, { steps, targets }: RunView): Promise<void> {
  const last = steps.at(-1);
  const unconfirmed = new Set(last ? unconfirmedHosts(last) : []);
  const after = await updateLive(s, (live) => {
    if (!live.runs[run.id]) return false;
    for (const target of targets.filter(({ id }) => unconfirmed.has(id))) {
      const { id } = target;
      const left = last?.hosts[id]?.cleanup?.left.join('; ').slice(0, 200);
      const reason = left ? `Still there: ${left}` : 'It answered neither the lease nor a revert';
      live.quarantined[id] = { id, app: serviceOf(target), runId: run.id, since: s.clock.now(), reason };
    }
    return delete live.runs[run.id];
  });
  await freeLocksWhere(s, (lock, id) => lock.runId === run.id && !isQuarantined(after, run.id, id));
}

async function lift(s: Uses, runId: string, hostIds: string[]): Promise<void> {
  const after = await updateLive(s, ({ quarantined }) => {
    const held = hostIds.filter((id) => quarantined[id]?.runId === runId);
    for (const id of held) delete quarantined[id];
    return held.length > 0;
  });
  await freeLocksWhere(s, (lock, id) => lock.runId === runId && !isQuarantined(after, runId, id));
}

/** A person vouches for the host. False when it is not in quarantine: a live run's lock is never released. */
export async function releaseHost(
  s: Uses,
  id: string,
  { by, reason }: { by: string; reason?: string },
): Promise<boolean> {
  const { quarantined } = await readLive(s);
  const run = Object.hasOwn(quarantined, id) ? await findRun(s, quarantined[id]?.runId ?? '') : undefined;
  if (!run) return false;
  await auditRun(s, run, { action: 'host-released', part: id, actor: by, detail: { host: id, reason: reason ?? '' } });
  await lift(s, run.id, [id]);
  return true;
}

/** One more try at a finished run's quarantined hosts, which may have come back from a reboot or an outage. */
export async function retryQuarantined(
  s: Confirming & Uses<'leases' | 'outbox'>,
  run: Run,
  hostIds: string[],
): Promise<void> {
  const reported = await collectReports(s, run.id, await updateStep(s, run.id, run.step));
  // A host that a person released may be in another run by now, and is theirs to mind.
  const ours = (all: StepRecord): StepRecord => ({
    ...all,
    hosts: Object.fromEntries(Object.entries(all.hosts).filter(([id]) => hostIds.includes(id))),
  });
  await undoApiTargets(s, run.id, ours(reported));
  await readConfirmations(s, run.id, reported);
  // Again after the reverts' responses, since an injection report contradicts `untouched`.
  const step = await collectReports(s, run.id, await updateStep(s, run.id, run.step));
  const unconfirmed = unconfirmedHosts(step);
  const cleared = hostIds.filter((id) => !unconfirmed.includes(id));
  await sendReverts(s, run.id, ours(step), { force: run.spec.rollback.forceKill, againAfterMs: 50_000 });
  if (cleared.length === 0) return;

  const hosts = cleared.map((id) => ({ id, cleanup: step.hosts[id]?.cleanup }));
  await auditRun(s, run, { action: 'cleanup-confirmed', part: `${cleared[0]}+${cleared.length}`, detail: { hosts } });
  if (unconfirmed.length === 0) {
    await indexRun(
      s,
      await updateRun(s, run.id, ({ result }) => result && { result: { ...result, cleanup: 'confirmed' } }),
    );
  }
  await s.outbox.notify({
    id: `${run.id}-cleared-${cleared[0]}`,
    channels: run.spec.notify.onFailure,
    page: true,
    subject: `Squall: ${run.spec.id} clean-up confirmed`,
    text: `Out of quarantine: ${cleared.join(', ')}`.slice(0, 2000),
    runId: run.id,
    owner: run.spec.owner,
  });
  await lift(s, run.id, cleared);
}
