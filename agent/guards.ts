import type { Guard } from '../shared/template/template.ts';
import { pause } from './ending.ts';
import { nameOf, probe } from './probe.ts';
import { FailureWindow, ProbeCounter, type ProbeStatistics } from './probe-history.ts';

/** Any more, and two probes could both fall into an outage that is much shorter than `every`. */
const INTERVAL_JITTER = 0.25;

interface GuardState {
  guard: Guard;
  failures: FailureWindow;
  counter: ProbeCounter;
  timer?: NodeJS.Timeout;
  newest?: { startedAt: number; failure: string | undefined };
}

/** Probes at each guard's interval, without waiting for slow probes, from setup to the end of recovery. */
export class Guards {
  readonly #states: GuardState[];
  /** Failures of probes that began earlier do not count towards a trip. */
  #countFailuresFrom = 0;

  constructor(guards: Guard[]) {
    this.#states = guards.map((guard) => ({
      guard,
      failures: new FailureWindow(guard.failures),
      counter: new ProbeCounter(),
    }));
  }

  /** Resolves once every guard has held. */
  async start(onTrip: (detail: string) => void): Promise<void> {
    await Promise.all(this.#states.map((state) => new Promise<void>((held) => this.#watch(state, held, onTrip))));
  }

  stop(): void {
    for (const { timer } of this.#states) clearTimeout(timer);
  }

  /** No guard trips until `work` has finished. */
  async suspendTrips<T>(work: () => Promise<T>): Promise<T> {
    this.#countFailuresFrom = Infinity;
    try {
      return await work();
    } finally {
      this.#countFailuresFrom = performance.now();
    }
  }

  /** Waits until every guard has held in a probe that began after this call. At the timeout, returns the one that fails. */
  async waitUntilHealthy(timeoutMs: number, signal: AbortSignal): Promise<string | undefined> {
    const since = performance.now();
    while (!signal.aborted && this.failing(since) && performance.now() < since + timeoutMs) await pause(20);
    return this.failing(since);
  }

  beginCounting(): void {
    for (const { counter } of this.#states) counter.begin(performance.now());
  }

  /** For each guard, its probes from `beginCounting` until now. */
  getStatistics(): ProbeStatistics[] {
    return this.#states.map(({ counter }) => counter.finish(performance.now()));
  }

  /** The first guard that has not held in its newest probe, counting only probes that began after `since`. */
  failing(since: number): string | undefined {
    for (const { guard, newest } of this.#states) {
      if (!newest || newest.startedAt < since) return `guard ${nameOf(guard)} has not answered`;
      if (newest.failure) return `guard ${nameOf(guard)} fails: ${newest.failure}`;
    }
    return undefined;
  }

  #watch(state: GuardState, onHeld: () => void, onTrip: (detail: string) => void): void {
    const { guard, failures, counter } = state;
    let probeCount = 0;
    const sendProbe = async (): Promise<void> => {
      const [sequenceNumber, startedAt] = [probeCount++, performance.now()];
      // At a fixed phase, a round-robin balancer with other regular clients can send every probe to one replica.
      state.timer = setTimeout(sendProbe, guard.everyMs * (1 + INTERVAL_JITTER * (2 * Math.random() - 1)));
      counter.recordStart(sequenceNumber, startedAt);
      const failure = await probe(guard, sequenceNumber);
      counter.recordEnd(sequenceNumber, performance.now(), failure !== undefined);
      if (startedAt > (state.newest?.startedAt ?? 0)) state.newest = { startedAt, failure };
      if (!failure) return onHeld();
      const frequency = startedAt < this.#countFailuresFrom ? undefined : failures.addFailure(sequenceNumber);
      if (frequency !== undefined) onTrip(`Guard ${nameOf(guard)} failed${frequency}: ${failure}`);
    };
    void sendProbe();
  }
}
