export interface QueuedPacket {
  id: number;
  /** What the kernel holds: the packet, a padded copy whose verdict must restore `content`, or nothing. */
  kernelCopy: 'original' | 'padded' | 'none';
  /** At least `byteCount` bytes. */
  content: Buffer;
  byteCount: number;
  arrivalMs: number;
  releaseMs: number;
  sequence: number;
}

/** The size of a reused `content` buffer, which fits a packet at the usual MTU. */
const POOLED_BYTES = 1536;
const NO_CONTENT = Buffer.alloc(0);

/** An entry's estimated cost in this process and in the kernel, which may hold a padded copy. */
const estimateBytes = (byteCount: number): number => 4 * Math.max(byteCount, POOLED_BYTES);

/** A binary min-heap on `releaseMs`, then on insertion order, that holds at most `maxBytes`. It reuses its entries. */
export class DelayQueue {
  readonly #maxBytes: number;
  /** The entries from `#length` on are unused. */
  readonly #heap: QueuedPacket[] = [];
  #length = 0;
  #sizeBytes = 0;
  #nextSequence = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Infinity when the queue is empty. */
  get nextReleaseMs(): number {
    return this.#length > 0 ? (this.#heap[0]?.releaseMs ?? 0) : Number.POSITIVE_INFINITY;
  }

  /** Returns the entry, whose `id`, `kernelCopy` and `content` the caller fills, or undefined when it does not fit. */
  push(byteCount: number, arrivalMs: number, releaseMs: number): QueuedPacket | undefined {
    if (this.#sizeBytes + estimateBytes(byteCount) > this.#maxBytes) return undefined;
    this.#sizeBytes += estimateBytes(byteCount);
    let index = this.#length++;
    this.#heap[index] ??= {
      id: 0,
      kernelCopy: 'none',
      content: NO_CONTENT,
      byteCount,
      arrivalMs,
      releaseMs,
      sequence: 0,
    };
    const entry = this.#heap[index] as QueuedPacket;
    const contentBytes = Math.max(byteCount, POOLED_BYTES);
    if (entry.content.length !== contentBytes) entry.content = Buffer.allocUnsafeSlow(contentBytes);
    entry.byteCount = byteCount;
    entry.arrivalMs = arrivalMs;
    entry.releaseMs = releaseMs;
    entry.sequence = this.#nextSequence++;
    while (index > 0 && this.#swapIfEarlier(index, (index - 1) >> 1)) index = (index - 1) >> 1;
    return entry;
  }

  /** Removes the earliest entry if its `releaseMs` is at most `nowMs`. It is valid until the next `push`. */
  popDue(nowMs: number): QueuedPacket | undefined {
    const first = this.#heap[0];
    if (!first || this.#length === 0 || first.releaseMs > nowMs) return undefined;
    this.#sizeBytes -= estimateBytes(first.byteCount);
    this.#swap(0, --this.#length);
    for (let index = 0; ;) {
      const left = 2 * index + 1;
      const child = this.#isEarlier(left + 1, left) ? left + 1 : left;
      if (!this.#swapIfEarlier(child, index)) return first;
      index = child;
    }
  }

  #isEarlier(index: number, otherIndex: number): boolean {
    if (index >= this.#length) return false;
    const entry = this.#heap[index] as QueuedPacket;
    const other = this.#heap[otherIndex] as QueuedPacket;
    return (entry.releaseMs - other.releaseMs || entry.sequence - other.sequence) < 0;
  }

  #swapIfEarlier(index: number, otherIndex: number): boolean {
    const isEarlier = this.#isEarlier(index, otherIndex);
    if (isEarlier) this.#swap(index, otherIndex);
    return isEarlier;
  }

  #swap(index: number, otherIndex: number): void {
    const entry = this.#heap[index] as QueuedPacket;
    this.#heap[index] = this.#heap[otherIndex] as QueuedPacket;
    this.#heap[otherIndex] = entry;
  }
}
