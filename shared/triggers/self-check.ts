import type { Uses } from '../ports/services.ts';
import type { HostView } from '../run/fleet-state.ts';
import { startRun } from '../run/start.ts';
import { listHosts } from '../run/status.ts';
import { isProtected, OPT_IN_TAG } from '../targets/rules.ts';
import type { Template } from '../template/template.ts';
import type { Launching } from './launch.ts';
import { LATEST_SELF_CHECK, recordSelfCheck, SELF_CHECK_ID, type SelfCheckResult } from './self-check-result.ts';

const QUEUE_FOR_MS = 3_600_000;

function selfCheckOn(hostId: string): Template {
  return {
    id: SELF_CHECK_ID,
    name: "Squall's daily self-check",
    mode: 'inject',
    targets: [{ ids: [hostId], labels: {}, amount: { instances: 1 }, spread: 'any' }],
    triggers: [],
    blackouts: [],
    exclusiveWith: [],
    steps: [[{ type: 'noop', args: {}, durationMs: 2000 }]],
    restMs: 0,
    baselineMs: 0,
    metrics: [],
    guards: [],
    assertions: [],
    notify: { onFailure: [], onSuccess: [] },
    rollback: { timeoutMs: 60_000, forceKill: true, recoverWithinMs: 60_000, postVerify: [] },
  };
}

async function usableHosts(s: Uses<'policy' | 'fleet' | 'commands'>): Promise<HostView[]> {
  const [hosts, optedIn] = await Promise.all([listHosts(s), s.fleet.running({ [OPT_IN_TAG]: ['inject'] })]);
  const allowed = new Set(optedIn.filter((host) => !isProtected(host, s.policy.protectedTags)).map(({ id }) => id));
  return hosts.filter((host) => allowed.has(host.id) && host.online && !host.quarantined);
}

/** The one after yesterday's, so that every host has its turn although hosts come and go. */
function nextHost(usable: HostView[], lastId: string): string | undefined {
  const idle = usable.filter((host) => host.lockedBy === null);
  const ids = (idle.length > 0 ? idle : usable).map((host) => host.id).sort();
  return ids.find((id) => id > lastId) ?? ids[0];
}

export async function onSelfCheck(
  s: Launching & Uses<'gauges' | 'outbox' | 'fleet' | 'commands'>,
  at: number,
): Promise<void> {
  const last = await s.table.get<SelfCheckResult>(LATEST_SELF_CHECK);
  const hostId = nextHost(await usableHosts(s), last?.value.hostId ?? '');
  if (!hostId) {
    const problems = ['No host that has the tag squall=inject is online, unprotected and out of quarantine'];
    return recordSelfCheck(s, { at, runId: null, hostId: null, problems });
  }
  const now = s.clock.now();
  await startRun(s, {
    spec: selfCheckOn(hostId),
    templateVersion: null,
    trigger: { kind: 'self-check', key: new Date(at).toISOString(), at },
    startAt: now,
    startBy: now + QUEUE_FOR_MS,
    queue: true,
  });
}
