import type { Uses } from '../ports/services.ts';
import type { Outcome } from '../run/run.ts';
import type { Template } from '../template/template.ts';
import { formatDuration } from '../units/duration.ts';
import { alarmLagMs } from './evaluate.ts';
import { type Observation, observe, viewOf } from './observe.ts';
import { ceilTo, graceMs, periodsFor } from './periods.ts';
import type { ArmedCheck, ArmedChecks, Samples, Scope, Span } from './result.ts';
import { samplesOf } from './samples.ts';
import { isPerHost, metricsOf } from './sources.ts';
import { type Standing, standingOf, worstOf } from './standing.ts';
import { unhealthyStretches } from './stretches.ts';
import { type Track, tracksOf } from './tracks.ts';
import { trafficDoubt } from './traffic.ts';
import { findExceededSide } from './user-limit.ts';
import { pollIntervalMs } from './watch.ts';

type Recovery = { samples: Samples } & ({ recoveredAt: number } | { waitMs: number } | { outcome: Outcome });

/** Whether every assertion and post-verify check holds again, on periods that began after the revert. */
export async function checkRecovery(
  s: Uses<'metrics' | 'kubernetes'>,
  spec: Template,
  armed: ArmedChecks,
  scope: Scope,
  revertedAt: number,
): Promise<Recovery> {
  const all = [...armed.assertions, ...armed.postVerify];
  if (all.length === 0) return { samples: {}, recoveredAt: revertedAt };
  const { recoverWithinMs } = spec.rollback;
  const checks = all.map(({ check }) => check);
  // A faulted host may be gone for good, so only the whole service's requests must come back.
  const counters = spec.metrics.filter((metric) => metric.traffic && !isPerHost(metric));
  const metrics = [...metricsOf(spec, checks), ...counters];
  const allowed = (periodMs: number): Span => {
    const from = ceilTo(revertedAt, periodMs);
    return { from, to: from + periodsFor(recoverWithinMs, periodMs) * periodMs };
  };
  const firstAt = Math.max(0, ...metrics.map(({ periodMs, lagMs }) => allowed(periodMs).from + periodMs + lagMs));
  if (s.clock.now() < firstAt) return { samples: {}, waitMs: firstAt - s.clock.now() };

  const spanFor = (periodMs: number): Span => {
    const { from, to } = allowed(periodMs);
    return { from, to: Math.min(to, ceilTo(s.clock.now(), periodMs)) };
  };
  const seen = await observe(s, { metrics: spec.metrics, checks, scope, spanFor });
  const samples = samplesOf(seen, all);
  const standings = [
    ...armed.assertions.map((check) => standingOf(check, seen)),
    ...armed.postVerify.map((check) => verified(check, seen, revertedAt)),
  ];
  const checked = worstOf(standings) as Standing;
  const views = new Map(counters.map(({ name }) => [name, viewOf(seen, name)]));
  // With no requests there are no errors either, which is not recovery.
  const idle = checked.state === 'unhealthy' ? undefined : trafficDoubt({ views });
  const worst: Standing = idle ? { state: 'unknown', reason: idle.reason } : checked;
  if (worst.state === 'healthy') {
    const since = standings.map((standing) => (standing.state === 'healthy' ? standing.since : 0));
    return { samples, recoveredAt: Math.max(revertedAt, ...since) };
  }

  const deadline = Math.max(
    revertedAt + recoverWithinMs + Math.max(...checks.map((check) => alarmLagMs(check, seen))),
    ...metrics.map((m) => allowed(m.periodMs).to + m.lagMs + (worst.state === 'unknown' ? graceMs(m) : 0)),
  );
  if (seen.now < deadline) return { samples, waitMs: Math.min(deadline - seen.now, pollIntervalMs(spec)) };
  if (worst.state === 'unknown') {
    const reason = `recovery could not be seen: ${worst.reason}`;
    return { samples, outcome: { verdict: 'inconclusive', code: idle?.code ?? worst.code ?? 'no-data', reason } };
  }
  const reason = `not recovered within ${formatDuration(recoverWithinMs)}: ${worst.reason}`;
  return { samples, outcome: { verdict: 'failed', code: 'not-recovered', reason } };
}

/** After the revert, `for` is how long a check must hold on end. */
function verified(armed: ArmedCheck, seen: Observation, revertedAt: number): Standing {
  const standing = standingOf(armed, seen);
  if (standing.state !== 'healthy') return standing;
  if (seen.now < revertedAt + alarmLagMs(armed.check, seen)) {
    return { state: 'unknown', reason: 'an alarm has not had time to react' };
  }
  const heldMs = Math.min(standing.forMs, seen.now - revertedAt);
  if (heldMs >= armed.check.forMs) return standing;
  const reason = `"${armed.words}" held for only ${formatDuration(heldMs)}`;
  const { check } = armed;
  const lapsed = check.kind === 'alarm' || seen.views.get(check.metric)?.span.from !== standing.since;
  const view = check.kind === 'alarm' ? undefined : viewOf(seen, check.metric);
  // The points before the healthy ones were beyond the user's limit, but within the noise.
  if (view && lapsed && tracksOf(armed, view).every((track) => hasOnlyNoise(track, view.metric.periodMs))) {
    return {
      state: 'unknown',
      code: 'too-noisy',
      reason: `${reason}, which noise can explain. Lengthen recover-within`,
    };
  }
  // Healthy from the first period on and still short: the rest of its points are missing.
  return lapsed ? { state: 'unhealthy', reason, forMs: 0 } : { state: 'unknown', reason };
}

function hasOnlyNoise({ marks, isReal }: Track, periodMs: number): boolean {
  const isSignificant = unhealthyStretches(marks, periodMs).some((stretch) => isReal?.(stretch) ?? true);
  return !isSignificant && marks.some(findExceededSide);
}
