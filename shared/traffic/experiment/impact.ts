import { ceilTo, covering, floorTo } from '../../checks/periods.ts';
import type { Span } from '../../checks/result.ts';
import type { Uses } from '../../ports/services.ts';
import type { Run } from '../../run/run.ts';
import { SECOND } from '../../units/duration.ts';
import type { Impact } from '../../verdict/impact.ts';
import { SHEET_MS, SLICE_MS } from './protocol.ts';
import { readSeconds } from './read-metrics.ts';

const POLL_MS = 250;
const USUAL_LATENCY_WINDOW_MS = 3 * SECOND;
/** Time in ms for the host to upload a second after its last request has timed out. */
const UPLOAD_GRACE_MS = 5 * SECOND;

/**
 * Counts the published requests that began in the 100 ms slices wholly inside `span`.
 * Returns undefined when there are none.
 */
export async function readTrafficImpact(s: Uses<'leases'>, run: Run, span: Span): Promise<Impact | undefined> {
  if (!run.spec.traffic) return undefined;
  const [from, to] = [ceilTo(span.from, SLICE_MS), floorTo(span.to, SLICE_MS)];
  const durationMs = span.to - span.from;
  const impact: Impact = { source: 'traffic', total: 0, failed: 0, slow: 0, durationMs, maxLatencyMs: 0 };
  const seconds = await readSeconds(s, run, floorTo(from, SECOND) - USUAL_LATENCY_WINDOW_MS, to);
  const medians = seconds.filter(({ at }) => at + SECOND <= from).map(({ p50 }) => p50);
  if (medians.length > 0) impact.usualLatencyMs = Math.min(...medians);
  for (const { at, slices } of seconds) {
    slices?.sent.forEach((sentCount, index) => {
      const sliceAt = at + index * SLICE_MS;
      if (sliceAt < from || sliceAt >= to) return;
      impact.total += sentCount;
      impact.failed += slices.failed?.[index] ?? 0;
      impact.slow += slices.slow?.[index] ?? 0;
      impact.maxLatencyMs = Math.max(impact.maxLatencyMs, slices.maxMs[index] ?? 0);
    });
  }
  return impact.total > 0 ? impact : undefined;
}

/** Every request that began before the returned time has a published result. Undefined when none is recent. */
export async function getTrafficPublishedUntil(s: Uses<'leases'>, run: Run): Promise<number | undefined> {
  const now = s.clock.now();
  const lastSecond = (await readSeconds(s, run, now - SHEET_MS, now)).at(-1);
  return lastSecond && lastSecond.at + SECOND;
}

/** The time in ms to wait before asking again, or 0 once `span` is published or its data is overdue. */
export async function getTrafficWaitMs(s: Uses<'leases'>, run: Run, span: Span): Promise<number> {
  const { traffic } = run.spec;
  const { to } = covering(span, SECOND);
  if (!traffic || s.clock.now() >= to + traffic.timeoutMs + UPLOAD_GRACE_MS) return 0;
  return ((await getTrafficPublishedUntil(s, run)) ?? 0) >= to ? 0 : Math.max(POLL_MS, to - s.clock.now());
}
