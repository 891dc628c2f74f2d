import { createHistogram } from 'node:perf_hooks';
import { type Difference, differenceOf, safeText } from '../compare/answers.ts';
import type { Miss } from '../mock/match.ts';
import type { Observer, Result } from './replayer.ts';

const MOST_SHOWN = 100;
const MOST_PATHS = 20;
const MOST_EXAMPLES = 5;

export interface Differing {
  entry: number;
  request: string;
  error?: string;
  differences: Difference[];
  moreDifferences: number;
  unmatchedCalls: Miss[];
  /** Calls that the recorder saw and could not tie to this entry. */
  untiedCalls: number;
}

/** What a replay found, in a bounded amount of memory. */
export class ReplayReport implements Observer {
  sent = 0;
  matched = 0;
  differed = 0;
  /** Of those that differed. */
  unanswered = 0;
  /** Sent, but with no recorded body to compare. */
  bodiesNotCompared = 0;
  readonly calls = { exact: 0, similar: 0, unmatched: 0 };
  /** The first hundred. */
  readonly differing: Differing[] = [];
  readonly skips: { reason: string; count: number; entries: number[] }[] = [];
  readonly missingSecrets: string[] = [];
  readonly #microseconds = createHistogram();

  get latencyMs(): { p50: number; p99: number } | null {
    const at = (percent: number): number => Math.round(this.#microseconds.percentile(percent) / 100) / 10;
    return this.sent > 0 ? { p50: at(50), p99: at(99) } : null;
  }

  skipped(number: number, reason: string): void {
    if (!this.skips.some((skip) => skip.reason === reason)) this.skips.push({ reason, count: 0, entries: [] });
    const skip = this.skips.find((one) => one.reason === reason);
    if (skip && ++skip.count <= MOST_EXAMPLES) skip.entries.push(number);
  }

  result({ number, entry, matched, ms, error, changes, calls, missingSecrets }: Result): void {
    this.sent++;
    this[matched ? 'matched' : 'differed']++;
    this.#microseconds.record(Math.max(1, Math.round(ms * 1000)));
    if (error) this.unanswered++;
    if (!entry.response.body.bytes && !entry.response.body.sha256) this.bodiesNotCompared++;
    this.calls.exact += calls?.exact ?? 0;
    this.calls.similar += calls?.similar ?? 0;
    this.calls.unmatched += calls?.misses.length ?? 0;
    for (const name of missingSecrets) {
      if (this.missingSecrets.length < MOST_PATHS && !this.missingSecrets.includes(name))
        this.missingSecrets.push(name);
    }
    if (matched || this.differing.length >= MOST_SHOWN) return;
    this.differing.push({
      entry: number,
      request: `${entry.request.method} ${safeText(entry.request.target).slice(0, 300)}`,
      error,
      differences: changes.slice(0, MOST_PATHS).map(differenceOf),
      moreDifferences: Math.max(0, changes.length - MOST_PATHS),
      unmatchedCalls: calls?.misses.slice(0, MOST_PATHS) ?? [],
      untiedCalls: entry.untied,
    });
  }
}

export function differenceInWords({ path, expected, actual }: Difference): string {
  return `${path}: recorded ${expected ?? 'nothing'}, now ${actual ?? 'nothing'}`;
}
