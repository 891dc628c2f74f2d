import type { ReportOf } from '../shared/protocol/report.ts';

export interface Reason {
  cause: ReportOf<'ended'>['cause'];
  detail: string;
}

/** Why a step ends. Many things may ask for that; the first one counts. */
export class Ending {
  readonly #controller = new AbortController();
  readonly #resolvers = Promise.withResolvers<Reason>();
  readonly signal = this.#controller.signal;
  readonly reached = this.#resolvers.promise;
  reason: Reason | undefined;

  end(cause: Reason['cause'], detail: string): void {
    if (this.reason) return;
    this.reason = { cause, detail };
    this.#resolvers.resolve(this.reason);
    this.#controller.abort(new Error(detail));
  }

  /** Waits for the work, but not past the end. */
  async unlessEnded(work: Promise<unknown>): Promise<void> {
    await Promise.race([work, this.reached]);
  }
}

/** Resolves early, and does not reject, when the signal fires. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : Math.max(0, ms));
    signal?.addEventListener('abort', wake);
  });
}
