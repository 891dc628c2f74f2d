import type { Observation } from './observe.ts';
import { pointsIn } from './periods.ts';
import type { Judgement, Span } from './result.ts';

interface Doubt {
  code: string;
  reason: string;
}

/** Why the service cannot be said to have had requests, if a metric counts them. */
export function trafficDoubt({ views }: Pick<Observation, 'views'>, during?: Span): Doubt | undefined {
  for (const { metric, span, faulted, unknown } of views.values()) {
    if (!metric.traffic) continue;
    const name = `${metric.name}, which counts requests,`;
    if (unknown) return { code: 'no-data', reason: `${name} could not be read: ${unknown}` };
    const within = (part: Span): number[] => faulted.flatMap(({ points }) => pointsIn(points, part).map(([, n]) => n));
    // The periods at the edges also hold requests from before and after.
    const inner = during ? within({ from: during.from, to: during.to - metric.periodMs + 1 }) : [];
    const counts = inner.length > 0 ? inner : within(span);
    if (counts.length === 0) return { code: 'no-data', reason: `${name} has no data` };
    if (counts.every((count) => count <= 0)) return { code: 'no-traffic', reason: `${name} stayed at zero` };
  }
  return undefined;
}

/** A check that held on an idle service shows nothing. A breach stands, since the fault may be what stopped the traffic. */
export function withTraffic(judgement: Judgement, doubt?: Doubt): Judgement {
  if (!doubt || judgement.state === 'breached') return judgement;
  if (judgement.state === 'unknown' && doubt.code !== 'no-traffic') return judgement;
  return { ...judgement, state: 'unknown', ...doubt };
}
