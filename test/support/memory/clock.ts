export const EPOCH = Date.UTC(2027, 0, 4, 3);

/** How many of the sorted items `isBefore` holds for. */
export function countWhile(items, isBefore) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Virtual time. It jumps to the next sleeper whenever nothing else can run, so a test just awaits what it calls.
 * With `manual`, time moves only on `tick`.
 */
export class VirtualClock {
  #sleepers = [];
  #pumping = false;

  constructor(start = EPOCH, { manual = false } = {}) {
    this.time = start;
    this.manual = manual;
  }

  now() {
    return this.time;
  }

  /** Moves time on without running anything first; sleepers that are now due wake next. */
  advance(ms) {
    this.time += ms;
  }

  sleep(ms, signal) {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const cancel = () => {
        this.#sleepers.splice(this.#sleepers.indexOf(sleeper), 1);
        resolve();
      };
      const wake = () => {
        signal?.removeEventListener('abort', cancel);
        resolve();
      };
      const sleeper = { at: this.time + Math.max(0, Math.round(ms)), wake };
      const place = countWhile(this.#sleepers, (other) => other.at <= sleeper.at);
      this.#sleepers.splice(place, 0, sleeper);
      signal?.addEventListener('abort', cancel, { once: true });
      if (!this.manual) this.#pump();
    });
  }

  /** Wakes the next sleeper. False when there is none. */
  tick() {
    const next = this.#sleepers.shift();
    if (!next) return false;
    this.time = Math.max(this.time, next.at);
    next.wake();
    return true;
  }

  #pump() {
    if (this.#pumping) return;
    this.#pumping = true;
    setImmediate(() => {
      this.#pumping = false;
      if (this.tick()) this.#pump();
    });
  }
}

export function seededRandom(seed = 1) {
  let state = Math.imul(seed, 0x9e3779b1) >>> 0;
  const word = () => {
    state = (state + 0x9e3779b9) >>> 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return (again ^ (again >>> 15)) >>> 0;
  };
  const hex = () => word().toString(16).padStart(8, '0');
  return { id: () => hex() + hex(), fraction: () => word() / 2 ** 32 };
}
