/** The requests that Squall sent while a fault was active, and their results. */
export interface Impact {
  /** Generated or replayed traffic, or else the guards' probes. */
  source: 'traffic' | 'guards';
  total: number;
  failed: number;
  /** Requests that succeeded, but took longer than `getSlowThresholdMs`. */
  slow: number;
  /** The length of the fault. */
  durationMs: number;
  /** The longest response time, timeouts included. */
  maxLatencyMs: number;
  /** The median response time just before the fault. Only for traffic. */
  usualLatencyMs?: number;
}

/** A successful request is slow above this response time. `medianMs` is measured before the fault. */
export function getSlowThresholdMs(medianMs: number): number {
  return 2 * medianMs + 100;
}

/** A slow request counts as this part of a failed one. */
const SLOW_REQUEST_WEIGHT = 0.25;

/**
 * From 0, when every request was served as usual, to 1, when all failed. When a guard has tripped, or at least half as
 * many requests failed as were slow, the slow ones are mostly those that the undo saved from their timeout.
 */
export function getHarmedShare(
  { total, failed, slow }: Pick<Impact, 'total' | 'failed' | 'slow'>,
  hasGuardTripped = false,
): number {
  const slowWeight = hasGuardTripped || failed >= slow / 2 ? 1 : SLOW_REQUEST_WEIGHT;
  return total === 0 ? 0 : (failed + slowWeight * slow) / total;
}

/** Such as "107 of 107 requests failed over 10 s". */
export function formatImpact({ source, total, failed, slow, durationMs }: Impact): string {
  const noun = `${source === 'guards' ? 'guard probe' : 'request'}${total === 1 ? '' : 's'}`;
  const seconds = Number((durationMs / 1000).toFixed(durationMs < 9500 ? 1 : 0));
  const slowness = slow > 0 ? ` and ${slow} ${slow === 1 ? 'was' : 'were'} slow` : '';
  return `${failed} of ${total} ${noun} failed${slowness} over ${seconds} s`;
}
