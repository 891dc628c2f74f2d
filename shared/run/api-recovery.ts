import type { RecoveryServices } from '../faults/api.ts';
import { findFault } from '../faults/catalogue.ts';
import { mapAtOnce } from '../store/batches.ts';
import { actionOf } from './api-step.ts';
import { attempt } from './attempt.ts';
import { updateStep } from './records.ts';
import type { HostEvidence, StepRecord } from './run.ts';

const MAX_POLL_INTERVAL_MS = 5000;

/** Time in ms until `followApiRecovery` is due again, or Infinity. The interval bounds the error in the time to recover. */
export function getApiRecoveryDelayMs(step: StepRecord, withinMs: number, now: number): number {
  const delays = Object.values(step.hosts).map(({ api, ended, recovery }) => {
    if (!api || !ended || recovery || now - ended.at > withinMs + 2 * MAX_POLL_INTERVAL_MS) return Infinity;
    return Math.min(MAX_POLL_INTERVAL_MS, Math.max(200, (now - ended.at) / 10));
  });
  return Math.min(...delays);
}

/** Does for faults made through an API what the agent does after its undo: waits for what was taken down to be back. */
export async function followApiRecovery(
  s: RecoveryServices,
  runId: string,
  step: StepRecord,
  withinMs: number,
): Promise<StepRecord> {
  const changes = new Map<string, Partial<HostEvidence>>();
  await mapAtOnce(Object.entries(step.hosts), async ([id, host]) => {
    const [fault, action, { ended, effects = [] }] = [findFault(host.api?.type ?? ''), actionOf(host), host];
    const ask = fault?.via === 'api' && fault.recovery;
    if (!ask || !action || !ended || host.recovery) return;
    await attempt(s, `see ${id} recover`, async () => {
      const requestedAt = s.clock.now();
      const seen = await ask(s, action, id);
      if (!seen) return;
      const afterMs = Math.max(0, ('backAt' in seen ? seen.backAt : requestedAt) - ended.at);
      if ('lacking' in seen) {
        if (afterMs >= withinMs) changes.set(id, { recovery: { recovered: false, afterMs, detail: seen.lacking } });
        return;
      }
      // A late first sighting does not show whether the target was back within `withinMs`.
      if (seen.isUpperBound && afterMs > withinMs) return;
      const told = effects.map((one) =>
        one.proven && seen.words ? { ...one, measured: `${one.measured}; ${seen.words}` } : one,
      );
      const recovery = { recovered: afterMs <= withinMs, afterMs, detail: seen.words };
      changes.set(id, { recovery, effects: told, capacityGapMs: seen.gapMs });
    });
  });
  if (changes.size === 0) return step;
  return updateStep(s, runId, step.index, (stored) => {
    for (const [id, host] of Object.entries(stored.hosts)) if (!host.recovery) Object.assign(host, changes.get(id));
  });
}
