import { setImmediate as yieldToTraffic } from 'node:timers/promises';
import type { RecordingCounts } from '../har/notes.ts';
import { TURN_MS } from '../slices.ts';

const BATCH_BYTES = 2 ** 20;

/** Stores lines of HAR. It is never called twice at once, and those of a call that throws count as dropped. */
export type Store = (entries: string[], counts: RecordingCounts) => Promise<void>;

export interface Job {
  bytes: number;
  calls: number;
  text(): string | Promise<string>;
}

/** Turns finished entries into text and stores them, in short slices of time and a bounded amount of memory. */
export class Backlog {
  /** Why entries could last not be stored. */
  failure: string | undefined;
  readonly #store: Store;
  readonly #counts: RecordingCounts;
  #freeBytes: number;
  #jobs: Job[] = [];
  #batch = { lines: [] as string[], bytes: 0, calls: 0 };
  #writing: Promise<void> | undefined;
  #storing: Promise<void> | undefined;

  constructor(store: Store, counts: RecordingCounts, mostBytes: number) {
    this.#store = store;
    this.#counts = counts;
    this.#freeBytes = mostBytes;
  }

  /** False when there is no room. A negative amount gives room back. */
  reserve(bytes: number): boolean {
    if (bytes > this.#freeBytes) return false;
    this.#freeBytes -= bytes;
    return true;
  }

  /** Its bytes are reserved already. */
  add(job: Job): void {
    this.#jobs.push(job);
    this.#writing ??= this.#write();
  }

  /** Stores what has been turned into text, and the counts. */
  flush(): Promise<void> {
    this.#storing ??= this.#storeBatch().finally(() => {
      this.#storing = undefined;
    });
    return this.#storing;
  }

  async drain(): Promise<void> {
    await this.#writing;
    await this.#storing;
    await this.flush();
  }

  async #write(): Promise<void> {
    while (this.#jobs.length > 0) {
      await yieldToTraffic();
      let sliceEnd = performance.now() + TURN_MS;
      for (const job of this.#jobs.splice(0)) {
        await this.#addToBatch(job);
        if (this.#batch.bytes > BATCH_BYTES) void this.flush();
        if (performance.now() < sliceEnd) continue;
        await yieldToTraffic();
        sliceEnd = performance.now() + TURN_MS;
      }
    }
    this.#writing = undefined;
  }

  async #addToBatch({ text, bytes, calls }: Job): Promise<void> {
    try {
      const line = await text();
      // A compressed body takes more room as text.
      if (!this.reserve(line.length - bytes)) throw new Error('no room');
      this.#batch.lines.push(line);
      this.#batch.bytes += line.length;
      this.#batch.calls += calls;
    } catch {
      this.#counts.dropped++;
      this.reserve(-bytes);
    }
  }

  async #storeBatch(): Promise<void> {
    const [counts, { lines, bytes, calls }] = [this.#counts, this.#batch];
    this.#batch = { lines: [], bytes: 0, calls: 0 };
    try {
      await this.#store(lines, { ...counts, recorded: counts.recorded + lines.length, calls: counts.calls + calls });
      counts.recorded += lines.length;
      counts.calls += calls;
    } catch (error) {
      this.failure = (error as Error).message;
      counts.dropped += lines.length;
      await this.#store([], { ...counts }).catch(() => {});
    }
    this.reserve(-bytes);
  }
}
