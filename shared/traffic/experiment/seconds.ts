import { quantileSorted } from 'simple-statistics';
import { SECOND } from '../../units/duration.ts';
import { type Second, SLICE_MS } from './protocol.ts';

export interface RequestOutcome {
  startedAt: number;
  latencyMs: number;
  matched: boolean;
  failed: boolean;
  slow: boolean;
}

const getSecondStart = (timestampMs: number): number => timestampMs - (timestampMs % SECOND);

function summarizeSecond(at: number, outcomes: RequestOutcome[]): Second {
  const latenciesMs = outcomes.map(({ latencyMs }) => latencyMs).sort((a, b) => a - b);
  const [p50 = 0, p99 = 0] = [0.5, 0.99].map((share) => Math.round(quantileSorted(latenciesMs, share) * 10) / 10);
  const bySlice = Map.groupBy(outcomes, ({ startedAt }) => Math.floor((startedAt - at) / SLICE_MS));
  const slices = Array.from({ length: SECOND / SLICE_MS }, (_, index) => bySlice.get(index) ?? []);
  const countBySlice = (flag: 'failed' | 'slow'): number[] | undefined =>
    outcomes.some((outcome) => outcome[flag])
      ? slices.map((slice) => slice.filter((outcome) => outcome[flag]).length)
      : undefined;
  return {
    at,
    sent: outcomes.length,
    matched: outcomes.filter(({ matched }) => matched).length,
    errors: outcomes.filter(({ failed }) => failed).length,
    p50,
    p99,
    slices: {
      sent: slices.map((slice) => slice.length),
      maxMs: slices.map((slice) => Math.round(Math.max(0, ...slice.map(({ latencyMs }) => latencyMs)))),
      failed: countBySlice('failed'),
      slow: countBySlice('slow'),
    },
  };
}

/** Aggregates requests by the second in which they began, so that a slow response counts against that second. */
export class Seconds {
  readonly #open = new Map<number, { pendingCount: number; outcomes: RequestOutcome[] }>();

  begin(startedAt: number): void {
    const at = getSecondStart(startedAt);
    const second = this.#open.get(at) ?? { pendingCount: 0, outcomes: [] };
    second.pendingCount++;
    this.#open.set(at, second);
  }

  end(outcome: RequestOutcome): void {
    const second = this.#open.get(getSecondStart(outcome.startedAt));
    if (!second) return;
    second.pendingCount--;
    second.outcomes.push(outcome);
  }

  /** Removes and returns elapsed seconds that have no pending request, in order. Stops at the first incomplete one. */
  takeClosed(now: number): Second[] {
    const closed: Second[] = [];
    for (const [at, { pendingCount, outcomes }] of this.#open) {
      if (pendingCount > 0 || at + SECOND > now) break;
      closed.push(summarizeSecond(at, outcomes));
      this.#open.delete(at);
    }
    return closed;
  }
}
