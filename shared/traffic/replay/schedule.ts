import { setTimeout as sleep } from 'node:timers/promises';
import type { Entry } from '../calls.ts';

/** Bodies of requests under way, past which the next one waits. */
const MOST_BYTES = 16 * 2 ** 20;
/** Time lost to a slow service is not made up for beyond this, or a burst would follow. */
const CATCH_UP_MS = 1000;

export interface Pace {
  /** Requests a second. Without it, the recorded pace times `speed`. */
  rate?: number;
  speed?: number;
  /** Longer recorded pauses are cut to this. */
  longestPauseMs?: number;
  /** And shorter ones stretched to this. */
  shortestPauseMs?: number;
  concurrency: number;
}

export interface Turn {
  entry: Entry;
  /** Nothing else may be under way. */
  alone: boolean;
  /** It keeps its recorded order with every other request. */
  ordered: boolean;
}

function waitsFor(next: Turn, running: Turn): boolean {
  const followed = running.entry.at + running.entry.ms <= next.entry.at + 1;
  return next.alone || running.alone || (followed && (next.ordered || running.ordered));
}

/** Decides when each request starts. Requests do not wait for earlier answers unless they must. */
export class Schedule {
  readonly #pace: Pace;
  readonly #running = new Set<Turn>();
  #bytes = 0;
  #dueAt: number | undefined;
  #recordedAt: number | undefined;
  #wake: (() => void) | undefined;

  constructor(pace: Pace) {
    this.#pace = pace;
  }

  /** The next entry begins the recording again. */
  rewind(): void {
    this.#recordedAt = undefined;
  }

  /** Resolves once `work`, which must not reject, has started. */
  async start(turn: Turn, work: () => Promise<void>): Promise<void> {
    const waitMs = this.#nextDue(turn.entry.at) - performance.now();
    if (waitMs >= 1) await sleep(Math.min(waitMs, 2 ** 31 - 1));
    const { request, response } = turn.entry;
    const bytes = (request.body.bytes?.length ?? 0) + (response.body.bytes?.length ?? 0);
    const isFull = (): boolean => this.#running.size >= this.#pace.concurrency || this.#bytes + bytes > MOST_BYTES;
    await this.#until(
      () => this.#running.size === 0 || !(isFull() || [...this.#running].some((one) => waitsFor(turn, one))),
    );
    this.#running.add(turn);
    this.#bytes += bytes;
    void work().then(() => {
      this.#running.delete(turn);
      this.#bytes -= bytes;
      this.#wake?.();
    });
  }

  finished(): Promise<void> {
    return this.#until(() => this.#running.size === 0);
  }

  #nextDue(at: number): number {
    const { rate, speed = 1, shortestPauseMs = 0, longestPauseMs = Infinity } = this.#pace;
    // Entries are stored as they end, so their starts may be a little out of order.
    const recordedMs = this.#recordedAt === undefined ? longestPauseMs : Math.max(0, at - this.#recordedAt) / speed;
    const gapMs = rate ? 1000 / rate : Math.min(Math.max(recordedMs, shortestPauseMs), longestPauseMs);
    const now = performance.now();
    this.#recordedAt = Math.max(at, this.#recordedAt ?? at);
    this.#dueAt = this.#dueAt === undefined ? now : Math.max(this.#dueAt + gapMs, now - CATCH_UP_MS);
    return this.#dueAt;
  }

  async #until(met: () => boolean): Promise<void> {
    while (!met()) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }
}
