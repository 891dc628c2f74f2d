import type { CheckResult } from '../checks/result.ts';
import type { ListedObject } from '../ports/leases.ts';
import type { Uses } from '../ports/services.ts';
import { type Report, reportPrefix, reportSchema } from '../protocol/report.ts';
import { mapAtOnce } from '../store/batches.ts';
import { updateStep } from './records.ts';
import type { HostEvidence, StepRecord } from './run.ts';

export function isConfirmed({ cleanup }: HostEvidence): boolean {
  return cleanup !== undefined && cleanup.state !== 'dirty';
}

export function unconfirmedHosts(step: StepRecord): string[] {
  return Object.entries(step.hosts).flatMap(([id, host]) => (isConfirmed(host) ? [] : id));
}

/** Where Run Command reaches one of the step's targets. */
export function carrierOf(step: StepRecord, id: string): string {
  return step.hosts[id]?.hostId ?? id;
}

/** By host, the targets for which its answer to a command speaks: itself, or its pods. */
export function targetsByCarrier(step: StepRecord): Map<string, string[]> {
  const ids = Object.keys(step.hosts).filter((id) => !step.hosts[id]?.api);
  return Map.groupBy(ids, (id) => carrierOf(step, id));
}

type Cleanup = NonNullable<HostEvidence['cleanup']>;

/** A host that has lost its journal answers `untouched`, which is then no proof that its fault is gone. */
function rejectFalseUntouched(host: HostEvidence, cleanup: Cleanup): Cleanup {
  const wasChanged = host.injectedAt !== undefined || host.reconnected !== undefined;
  if (cleanup.state !== 'untouched' || !wasChanged || host.watcher || cleanup.by === 'lease') return cleanup;
  return { ...cleanup, state: 'dirty', left: ['the fault that this host reported, of which it has no record'] };
}

/** Once a host is confirmed, an older answer that arrives late changes nothing. */
export function noteCleanup(host: HostEvidence | undefined, reported: Cleanup): void {
  if (!host) return;
  const cleanup = rejectFalseUntouched(host, reported);
  const known = host.cleanup;
  const same = known?.state === cleanup.state && known.left.join() === cleanup.left.join();
  if (!isConfirmed(host) && !same) host.cleanup = cleanup;
  // What an undo left may be the fault itself, so the checks must cover the time until the host was confirmed.
  const outlasted = !host.api && [known?.state, cleanup.state].includes('dirty') && isConfirmed(host);
  if (outlasted && host.ended) host.ended.at = Math.max(host.ended.at, host.cleanup?.at ?? 0);
}

/** A breach is final, since an alarm keeps no past from which to find it again. So is the last word on the fault. */
export function noteChecks(step: StepRecord, results: CheckResult[]): void {
  if (step.judgedAt !== undefined) return;
  step.checks = results.map((result, index) => {
    const known = step.checks[index];
    return known?.state === 'breached' && result.state !== 'breached' ? known : result;
  });
}

const FIELD_OF_PHASE: Record<string, keyof HostEvidence> = {
  ready: 'ready',
  refused: 'refused',
  reconnected: 'reconnected',
  injected: 'injectedAt',
  ended: 'ended',
  recovered: 'recovery',
} satisfies Record<Report['phase'], keyof HostEvidence>;

function apply(step: StepRecord, host: HostEvidence, report: Report, now: number): void {
  // A host's clock can be wrong, but it cannot have acted before it was told to, or in the future.
  const onOurClock = (at: number): number => Math.min(now, Math.max(step.liveAt ?? step.begunAt, at));
  switch (report.phase) {
    case 'ready':
      Object.assign(host, { ready: true, agentVersion: report.agentVersion });
      break;
    case 'refused':
      host.refused = { code: report.code, reason: report.reason };
      break;
    case 'reconnected':
      host.reconnected ??= { at: onOurClock(report.at), connectionCount: report.connectionCount };
      break;
    case 'injected':
      host.injectedAt ??= onOurClock(report.at);
      host.effects ??= report.effects;
      break;
    case 'ended': {
      const { cause, detail, exposureMs, left } = report;
      const at = onOurClock(report.at);
      host.ended ??= { cause, detail, exposureMs, at };
      if (report.injectedAt !== undefined) host.injectedAt ??= onOurClock(report.injectedAt);
      if (report.effects.length > 0) host.effects = report.effects;
      host.guards = report.guards;
      host.trafficPaths = report.trafficPaths;
      host.cleanup &&= rejectFalseUntouched(host, host.cleanup);
      const untouched = report.injectedAt === undefined && cause !== 'error' && !step.reconnection;
      const undone = report.targetGone ? 'gone' : 'clean';
      noteCleanup(host, {
        state: left.length > 0 ? 'dirty' : untouched ? 'untouched' : undone,
        by: 'agent',
        at,
        left,
      });
      break;
    }
    case 'recovered':
      host.recovery = { recovered: report.recovered, afterMs: report.afterMs, detail: report.detail };
  }
  host.cleanup &&= rejectFalseUntouched(host, host.cleanup);
}

function parseReport(body = ''): Report | undefined {
  try {
    return reportSchema.parse(JSON.parse(body));
  } catch {
    // A host that sends nonsense counts as silent.
    return undefined;
  }
}

/** Reads the reports that the step does not have yet, and stores them in it. */
export async function collectReports(
  s: Uses<'leases'>,
  runId: string,
  step: StepRecord,
  listing?: ListedObject[],
): Promise<StepRecord> {
  const prefix = reportPrefix(runId, step.index);
  const unread = (listing ?? (await s.leases.list(prefix))).flatMap(({ key }) => {
    const [hostId = '', phase = ''] = key.slice(prefix.length).split('/');
    const field = FIELD_OF_PHASE[phase];
    const wanted = field && Object.hasOwn(step.hosts, hostId) && step.hosts[hostId]?.[field] === undefined;
    return wanted ? { key, hostId } : [];
  });
  if (unread.length === 0) return step;
  const reports = await mapAtOnce(unread, async ({ key, hostId }) => ({
    hostId,
    report: parseReport((await s.leases.get(key))?.body),
  }));
  return updateStep(s, runId, step.index, (stored) => {
    for (const { hostId, report } of reports) {
      const host = stored.hosts[hostId];
      if (host && report) apply(stored, host, report, s.clock.now());
    }
  });
}

/** From the first injection to the last undo, as far as is known. */
export function faultSpan(step: StepRecord): { from: number; to: number } | undefined {
  const hosts = Object.values(step.hosts);
  const starts = hosts.flatMap(({ injectedAt }) => injectedAt ?? []);
  if (starts.length === 0) return undefined;
  const ends = hosts.map(({ ended, cleanup }) => ended?.at ?? cleanup?.at ?? step.settledAt ?? step.stoppedAt ?? 0);
  return { from: Math.min(...starts), to: Math.max(...starts, ...ends) };
}
