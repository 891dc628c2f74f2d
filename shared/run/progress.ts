import type { OpenLease } from '../protocol/lease.ts';
import { formatDuration } from '../units/duration.ts';
import { LAUNCH_TIMEOUT_MS } from './launch.ts';
import { inconclusive, refused, someOf } from './outcomes.ts';
import { getLeaseState } from './reconnection.ts';
import type { HostEvidence, Outcome, StepRecord } from './run.ts';

/** Hosts end the fault on their own clocks; the tombstone follows this much later, for any that did not. */
const END_GRACE_MS = 2000;
const INJECT_TIMEOUT_MS = 60_000;

export type Progress =
  /** `cut` is absent when the hosts' own reports say how the step ended. */
  | { state: 'over'; cut?: Outcome }
  | { state: 'ready' }
  | { state: 'reconnected' }
  | { state: 'starting' | 'running'; pollMs: number };

/** Quick near the moments that matter and slow between them, since each look at the reports is billed. */
function pollMs(distanceMs: number): number {
  return Math.min(10_000, Math.max(100, distanceMs / 2));
}

/** A fault that went with its container is the service healing itself, so the other targets keep theirs. */
function endsTheStep({ refused, ended, cleanup }: HostEvidence): boolean {
  if (!ended || ended.cause === 'duration') return refused !== undefined;
  return !(ended.cause === 'vanished' && cleanup?.state === 'gone');
}

/** The report that the control plane awaits from every host in each state of the lease. */
const HAS_REPORTED: Record<OpenLease['state'], (host: HostEvidence) => boolean> = {
  preparing: ({ ready }) => ready === true,
  reconnecting: ({ reconnected }) => reconnected !== undefined,
  live: ({ injectedAt }) => injectedAt !== undefined,
};

/** What the hosts' reports mean for a step that is being held. */
export function progressOf(step: StepRecord, durationMs: number, now: number): Progress {
  const hosts = Object.entries(step.hosts);
  if (step.stoppedAt !== undefined) return { state: 'over' };
  if (hosts.some(([, host]) => endsTheStep(host))) return { state: 'over' };

  const leaseState = getLeaseState(step);
  const awaited = hosts.filter(([, host]) => !HAS_REPORTED[leaseState](host));
  if (awaited.length > 0) {
    const since = step.reconnection?.checksHeldAt ?? step.liveAt ?? step.begunAt;
    const patienceMs = awaited.every(([, { ready }]) => ready) ? INJECT_TIMEOUT_MS : LAUNCH_TIMEOUT_MS;
    if (now - since <= patienceMs) return { state: 'starting', pollMs: Math.min(2000, pollMs((now - since) / 4)) };
    const reason = `No word from ${someOf(awaited.map(([id]) => id))} after ${formatDuration(patienceMs)}`;
    return { state: 'over', cut: (step.liveAt === undefined ? refused : inconclusive)('host-silent', reason) };
  }
  if (leaseState !== 'live') return { state: leaseState === 'preparing' ? 'ready' : 'reconnected' };

  const endsAt = Math.max(...hosts.map(([, { injectedAt = 0 }]) => injectedAt)) + durationMs;
  if (hosts.every(([, { ended }]) => ended) || now >= endsAt + END_GRACE_MS) return { state: 'over' };
  return { state: 'running', pollMs: pollMs(endsAt - now) };
}
