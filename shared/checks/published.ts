import type { Uses } from '../ports/services.ts';
import type { Metric } from '../template/template.ts';
import { DAY, MINUTE } from '../units/duration.ts';
import { MAX_CONTROLS, observe, viewOf } from './observe.ts';
import { HISTORY_DAYS } from './past.ts';
import { covering } from './periods.ts';
import type { Scope } from './result.ts';

/** CloudWatch keeps this period for longer than the history, and Prometheus looks back as far from each point. */
const PERIOD_MS = 5 * MINUTE;

/**
 * Under `missing: zero` a mistyped metric reads as perfect health, and only a real point tells the two apart.
 * Says why, when none is found. One host's point vouches for the spelling of every host's.
 */
export async function unpublished(
  s: Uses<'metrics' | 'kubernetes'>,
  metric: Metric,
  { targets, controls }: Scope,
): Promise<string | undefined> {
  if (metric.missing !== 'zero') return undefined;
  const metrics: Metric[] = [{ ...metric, missing: 'unknown', periodMs: PERIOD_MS }];
  const scope = { targets: [...targets, ...controls.slice(0, MAX_CONTROLS)], controls: [] };
  const now = s.clock.now();
  for (const days of [1, HISTORY_DAYS]) {
    const span = covering({ from: now - days * DAY, to: now }, PERIOD_MS);
    const view = viewOf(await observe(s, { metrics, checks: [], scope, spanFor: () => span }), metric.name);
    if (view.faulted.some(({ points, fresh }) => points.length + fresh.length > 0)) return undefined;
    if (view.unknown !== undefined) return `${metric.name} could not be read: ${view.unknown}`;
  }
  return (
    `${metric.name} has had no point in ${HISTORY_DAYS} days, so its zeros may come from a mistyped name or dimension. ` +
    'If it is right, publish one point, or fill its gaps in an expression'
  );
}
