/** How long a service is taken to go on working for a caller that it has lost. */
export const AFTERMATH_MS = 2000;

/** Whether the service may be serving requests that the recorder does not see. Any call could then be theirs. */
export class Unseen {
  #ways = 0;
  #until = 0;

  get possible(): boolean {
    return this.#ways > 0 || performance.now() < this.#until;
  }

  /** A request was cut short, which the service may not have noticed. */
  lostOne(): void {
    this.#until = performance.now() + AFTERMATH_MS;
  }

  /** Requests have a way past the recorder, until what this gives back is called. */
  open(): () => void {
    let closed = false;
    this.#ways++;
    return () => {
      if (closed) return;
      closed = true;
      this.#ways--;
      this.lostOne();
    };
  }
}
