import { checkRecovery } from '../checks/recovery.ts';
import type { ArmedChecks, Scope } from '../checks/result.ts';
import { findFault } from '../faults/catalogue.ts';
import type { Uses } from '../ports/services.ts';
import type { OpenLease } from '../protocol/lease.ts';
import type { FaultUse, Template } from '../template/template.ts';
import { inconclusive } from './outcomes.ts';
import type { Outcome, StepRecord } from './run.ts';

/** The interception is already in place, so a service that it harms must not wait for `recover-within`. */
const RECONNECTION_RECOVERY_MS = 10_000;

/** Whether the step's hosts close open connections first, and inject only once the checks hold again. */
export function needsReconnection(spec: Template, faults: FaultUse[]): boolean {
  return spec.mode === 'inject' && faults.some(({ type }) => findFault(type)?.reconnectsClients);
}

export function getLeaseState({ liveAt, reconnection }: StepRecord): OpenLease['state'] {
  if (liveAt === undefined) return 'preparing';
  return reconnection && reconnection.checksHeldAt === undefined ? 'reconnecting' : 'live';
}

/** Once every host has reconnected its clients: undefined if the assertions hold, or else a wait or the reason to stop. */
export async function checkAfterReconnection(
  s: Uses<'metrics' | 'kubernetes'>,
  spec: Template,
  armed: ArmedChecks,
  scope: Scope,
  step: StepRecord,
): Promise<{ waitMs: number } | Outcome | undefined> {
  const closeTimes = Object.values(step.hosts).flatMap(({ reconnected }) =>
    reconnected?.connectionCount ? reconnected.at : [],
  );
  if (closeTimes.length === 0) return undefined;
  const rollback = { ...spec.rollback, recoverWithinMs: RECONNECTION_RECOVERY_MS };
  const assertions = { ...armed, postVerify: [] };
  const result = await checkRecovery(s, { ...spec, rollback }, assertions, scope, Math.max(...closeTimes));
  if ('waitMs' in result) return { waitMs: result.waitMs };
  if ('recoveredAt' in result) return undefined;
  const cause = 'The fault was not started, because the checks did not hold after clients were made to reconnect';
  return inconclusive('unhealthy', `${cause}: ${result.outcome.reason}`);
}
