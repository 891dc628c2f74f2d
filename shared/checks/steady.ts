import type { Uses } from '../ports/services.ts';
import type { Outcome } from '../run/run.ts';
import type { Template } from '../template/template.ts';
import { LEAD_IN_PERIODS, type Observation, observe } from './observe.ts';
import { ceilTo, floorTo, graceMs } from './periods.ts';
import type { ArmedChecks, Scope, Span } from './result.ts';
import { stepDurations } from './sources.ts';
import { standingOf } from './standing.ts';
import { trafficDoubt } from './traffic.ts';
import { pollIntervalMs } from './watch.ts';

/** What stands in the way of a fault, and how long after the wait began it may still clear by itself. */
export interface Obstacle {
  outcome: Outcome;
  patienceMs: number;
}

export type Hindrance = { waitMs: number } | { outcome: Outcome };

/** How long the slowest metric may take to show the present. */
function settleMsOf(spec: Template): number {
  return Math.max(0, ...spec.metrics.map((metric) => metric.lagMs + graceMs(metric)));
}

/** One look at the time that leads up to a fault. */
export function lookBack(s: Uses<'metrics' | 'kubernetes'>, spec: Template, scope: Scope): Promise<Observation> {
  const checks = [...spec.assertions, ...spec.rollback.postVerify];
  const longestForMs = Math.max(0, ...checks.map((check) => check.forMs));
  const now = s.clock.now();
  const spanFor = (periodMs: number): Span => {
    const backMs = settleMsOf(spec) + Math.max(longestForMs, Math.min(spec.baselineMs, LEAD_IN_PERIODS * periodMs));
    return { from: floorTo(now - backMs, periodMs), to: ceilTo(now, periodMs) };
  };
  return observe(s, { metrics: spec.metrics, checks, scope, spanFor });
}

export function cannotSee(code: string, reason: string, patienceMs: number): Obstacle {
  return { outcome: { verdict: 'inconclusive', code, reason }, patienceMs };
}

export function findObstacle(spec: Template, armed: ArmedChecks, seen: Observation): Obstacle | undefined {
  const settleMs = settleMsOf(spec);
  const idle = trafficDoubt(seen, { from: seen.now - settleMs - Math.max(...stepDurations(spec)), to: seen.now });
  if (idle?.code === 'no-traffic') return cannotSee(idle.code, idle.reason, settleMs);
  const obstacles = [...armed.assertions, ...armed.postVerify].flatMap((check, index): Obstacle[] => {
    const standing = standingOf(check, seen);
    if (standing.state === 'unknown' && !standing.code) return [cannotSee('no-data', standing.reason, settleMs)];
    // A post-verify check may be about something that only the fault brings about, such as a restart.
    if (standing.state === 'healthy' || index >= armed.assertions.length) return [];
    const { forMs, kind } = check.check;
    if (standing.state === 'unknown') return [cannotSee('too-noisy', standing.reason, forMs + settleMs)];
    // A blip is waited out. So is a lapse of a relative check, which in one period may be chance.
    const mayPass = standing.forMs < forMs || kind === 'control' || kind === 'baseline';
    const outcome: Outcome = { verdict: 'refused', code: 'unhealthy', reason: standing.reason };
    return [{ outcome, patienceMs: mayPass ? forMs + settleMs : 0 }];
  });
  if (idle) obstacles.push(cannotSee(idle.code, idle.reason, settleMs));
  return obstacles.sort((a, b) => a.patienceMs - b.patienceMs)[0];
}

export function hindranceOf(
  { outcome, patienceMs }: Obstacle,
  spec: Template,
  waitedMs: number,
  when: string,
): Hindrance {
  const leftMs = patienceMs - waitedMs;
  if (leftMs > 0) return { waitMs: Math.min(leftMs, pollIntervalMs(spec)) };
  return { outcome: { ...outcome, reason: `${when}, ${outcome.reason}` } };
}

/** A service can relapse while the run rests, so each later step starts from a steady state too. */
export async function hindranceToStep(
  s: Uses<'metrics' | 'kubernetes'>,
  spec: Template,
  armed: ArmedChecks,
  scope: Scope,
  step: { index: number; dueAt: number },
): Promise<Hindrance | undefined> {
  if (spec.assertions.length === 0) return undefined;
  const seen = await lookBack(s, spec, scope);
  const obstacle = findObstacle(spec, armed, seen);
  if (!obstacle) return undefined;
  // "Refused" promises that nothing was injected.
  const outcome: Outcome = { ...obstacle.outcome, verdict: 'inconclusive' };
  return hindranceOf({ ...obstacle, outcome }, spec, seen.now - step.dueAt, `before step ${step.index + 1}`);
}
