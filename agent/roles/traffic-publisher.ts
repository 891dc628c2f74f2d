import { LatencyBaseline } from '../../shared/traffic/experiment/latency-baseline.ts';
import { type ReplayStatus, type Second, STATUS_NAME, sheetName } from '../../shared/traffic/experiment/protocol.ts';
import { type RequestOutcome, Seconds } from '../../shared/traffic/experiment/seconds.ts';
import { pause } from '../ending.ts';

const POLL_MS = 100;
const STATUS_EVERY_MS = 2000;
/** A new failure is published sooner, since the control plane refuses a run whose warm-up has failures. */
const FAILURE_STATUS_EVERY_MS = 400;
const MAX_EXAMPLE_COUNT = 5;

type Example = ReplayStatus['differing'][number];

/** Aggregates the results of generated or replayed requests, and uploads them for the control plane. */
export class TrafficPublisher {
  readonly #seconds = new Seconds();
  readonly #latencies: LatencyBaseline;
  readonly #status: ReplayStatus;

  constructor(baselineMs: number) {
    const startedAt = Date.now();
    this.#latencies = new LatencyBaseline(startedAt + baselineMs);
    this.#status = { format: 1, startedAt, at: startedAt, sent: 0, matched: 0, differed: 0, differing: [] };
  }

  recordStart(startedAt: number): void {
    this.#seconds.begin(startedAt);
  }

  recordResult(route: string, outcome: Omit<RequestOutcome, 'slow'>): void {
    const { startedAt, latencyMs, failed, matched } = outcome;
    const slow = !failed && this.#latencies.classify(route, startedAt, latencyMs) === 'slow';
    this.#seconds.end({ ...outcome, slow });
    this.#status.sent++;
    this.#status[matched ? 'matched' : 'differed']++;
  }

  /** Keeps the first few distinct examples of requests that failed or differed. */
  recordExample(example: Example): void {
    const { differing } = this.#status;
    if (differing.length >= MAX_EXAMPLE_COUNT) return;
    if (differing.some(({ entry, error }) => entry === example.entry && error === example.error)) return;
    differing.push({ ...example, differences: example.differences.slice(0, MAX_EXAMPLE_COUNT) });
  }

  /** Uploads each second as soon as it closes. A sheet whose upload fails is sent again in the next round. */
  async publish(upload: (name: string, text: string) => Promise<void>): Promise<never> {
    const unsentSheets = new Map<string, Second[]>();
    let [sheet, statusAt, publishedFailureCount] = [[] as Second[], 0, 0];
    for (;;) {
      const now = Date.now();
      for (const second of this.#seconds.takeClosed(now)) {
        if (sheet[0] && sheetName(sheet[0].at) !== sheetName(second.at)) sheet = [];
        sheet.push(second);
        unsentSheets.set(sheetName(second.at), sheet);
      }
      const uploads: Promise<unknown>[] = [...unsentSheets].map(([name, rows]) =>
        upload(name, JSON.stringify(rows)).then(() => unsentSheets.delete(name)),
      );
      const isFirstFailure = publishedFailureCount === 0 && this.#status.differed > 0;
      if (now - statusAt >= (isFirstFailure ? FAILURE_STATUS_EVERY_MS : STATUS_EVERY_MS)) {
        [statusAt, publishedFailureCount] = [now, this.#status.differed];
        const truncate = (_: string, value: unknown): unknown =>
          typeof value === 'string' ? value.slice(0, 500) : value;
        uploads.push(upload(STATUS_NAME, JSON.stringify({ ...this.#status, at: now }, truncate)));
      }
      await Promise.allSettled(uploads);
      await pause(POLL_MS);
    }
  }
}
