import { median } from 'simple-statistics';
import { getSlowThresholdMs } from '../../verdict/impact.ts';

const MAX_SAMPLE_COUNT = 1000;
const MAX_ROUTE_COUNT = 1000;
const ALL_ROUTES = '';

/** Measures each route's median latency during the warm-up, so that a route that is always slower is not "slow". */
export class LatencyBaseline {
  readonly #warmUntil: number;
  readonly #samplesMs = new Map<string, number[]>();
  readonly #thresholdsMs = new WeakMap<number[], number>();

  constructor(warmUntil: number) {
    this.#warmUntil = warmUntil;
  }

  /** Takes a successful request. One that began during the warm-up becomes a sample, and is never slow. */
  classify(route: string, startedAt: number, latencyMs: number): 'slow' | 'normal' {
    if (startedAt < this.#warmUntil) {
      for (const key of [ALL_ROUTES, route]) this.#addSample(key, latencyMs);
      return 'normal';
    }
    const samplesMs = this.#samplesMs.get(route) ?? this.#samplesMs.get(ALL_ROUTES);
    if (!samplesMs) return 'normal';
    const thresholdMs = this.#thresholdsMs.get(samplesMs) ?? getSlowThresholdMs(median(samplesMs));
    this.#thresholdsMs.set(samplesMs, thresholdMs);
    return latencyMs > thresholdMs ? 'slow' : 'normal';
  }

  #addSample(route: string, latencyMs: number): void {
    if (!this.#samplesMs.has(route) && this.#samplesMs.size < MAX_ROUTE_COUNT) this.#samplesMs.set(route, []);
    const samplesMs = this.#samplesMs.get(route);
    if (!samplesMs || samplesMs.length >= MAX_SAMPLE_COUNT) return;
    samplesMs.push(latencyMs);
    this.#thresholdsMs.delete(samplesMs);
  }
}
