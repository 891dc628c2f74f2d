import type { GuardObservation } from '../shared/protocol/guard-observation.ts';
import { LATENCY_RISE_MS } from '../shared/protocol/probes.ts';
import { getSlowThresholdMs } from '../shared/verdict/impact.ts';

/** The intermittent-failure rule looks at this many probes for each of the guard's `failures`. */
const WINDOW_PROBES_PER_FAILURE = 30;
const MIN_INTERMITTENT_STREAKS = 3;

function countStreaks(sequenceNumbers: Set<number>): number {
  return [...sequenceNumbers].filter((number) => !sequenceNumbers.has(number - 1)).length;
}

/** Decides when a guard trips. Probes are ordered by their start, since a slow one ends after its successors. */
export class FailureWindow {
  readonly #failed = new Set<number>();
  readonly #maxFailures: number;

  constructor(maxFailures: number) {
    this.#maxFailures = maxFailures;
  }

  /** Records a failed probe. If the guard trips, returns the phrase that follows "failed". */
  addFailure(sequenceNumber: number): string | undefined {
    const [failed, limit] = [this.#failed, this.#maxFailures];
    const windowSize = WINDOW_PROBES_PER_FAILURE * limit;
    failed.add(sequenceNumber);
    for (const earlier of failed) if (earlier <= sequenceNumber - windowSize) failed.delete(earlier);
    let [first, last] = [sequenceNumber, sequenceNumber];
    while (failed.has(first - 1)) first--;
    while (failed.has(last + 1)) last++;
    if (last - first + 1 >= limit) return limit > 1 ? ` ${limit} times in a row` : '';
    // Behind a round-robin balancer, one broken replica of three never fails twice in a row.
    if (countStreaks(failed) < MIN_INTERMITTENT_STREAKS || failed.size <= limit) return undefined;
    return ` ${failed.size} times in ${Math.max(...failed) - Math.min(...failed) + 1} probes`;
  }
}

export type ProbeStatistics = Omit<GuardObservation, 'index' | 'paths'>;

/** Counts one guard's probes between `begin` and `finish`. Times are monotonic milliseconds. */
export class ProbeCounter {
  readonly #pendingSince = new Map<number, number>();
  readonly #failed = new Set<number>();
  readonly #counts = { probeCount: 0, slowCount: 0, maxLatencyMs: 0 };
  /** The first probes include name resolution and compilation, so the fastest one stands for the usual time. */
  #baselineMs = Infinity;
  #delayedCount = 0;
  #beganAt = Infinity;

  begin(now: number): void {
    this.#beganAt = now;
  }

  recordStart(sequenceNumber: number, now: number): void {
    this.#pendingSince.set(sequenceNumber, now);
  }

  recordEnd(sequenceNumber: number, now: number, hasFailed: boolean): void {
    const startedAt = this.#pendingSince.get(sequenceNumber) ?? now;
    const latencyMs = now - startedAt;
    this.#pendingSince.delete(sequenceNumber);
    if (now < this.#beganAt) {
      if (!hasFailed) this.#baselineMs = Math.min(this.#baselineMs, latencyMs);
      return;
    }
    if (startedAt < this.#beganAt && !hasFailed) return;
    const counts = this.#counts;
    counts.probeCount++;
    counts.maxLatencyMs = Math.max(counts.maxLatencyMs, Math.round(latencyMs));
    if (hasFailed) this.#failed.add(sequenceNumber);
    else if (latencyMs > getSlowThresholdMs(this.#baselineMs)) counts.slowCount++;
    if (latencyMs > this.#baselineMs + LATENCY_RISE_MS) this.#delayedCount++;
  }

  finish(now: number): ProbeStatistics {
    const longestPendingMs = Math.round(now - Math.min(now, ...this.#pendingSince.values()));
    const stalledCount = [...this.#pendingSince.values()].filter(
      (since) => now - since > getSlowThresholdMs(this.#baselineMs),
    ).length;
    const maxDelayMs = Math.round(
      Math.max(0, Math.max(this.#counts.maxLatencyMs, longestPendingMs) - this.#baselineMs),
    );
    const failures = { failedCount: this.#failed.size, streakCount: countStreaks(this.#failed) };
    return {
      ...this.#counts,
      ...failures,
      stalledCount,
      maxDelayMs,
      longestPendingMs,
      isLatencyRaised: this.#delayedCount > 0.75 * this.#counts.probeCount,
    };
  }
}
