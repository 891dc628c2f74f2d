import type { MetricCheck, ReplayedWindow } from '../../shared/checks/backtest.ts';
import { type CheckSummary, type Sensitivity, summarise } from '../../shared/checks/sensitivity.ts';
import { formatValue } from '../../shared/checks/words.ts';
import type { Template } from '../../shared/template/template.ts';
import { formatDuration } from '../../shared/units/duration.ts';
import { style } from '../output.ts';

const SHOWN_BREACHES = 10;

interface Window {
  start: string;
  end: string;
  breached: boolean;
  state: 'held' | 'breached' | 'unknown';
  /** `code` and `reason` are absent when every check held. */
  code?: string;
  reason?: string;
}

export interface BacktestReport {
  template: string;
  windowMs: number;
  /** Windows that held or were breached. */
  judged: number;
  breached: number;
  /** Of the judged windows; null when there are none. */
  breachedPercent: number | null;
  /** Windows that neither held nor were breached. */
  inconclusive: number;
  /** Of all windows. */
  inconclusivePercent: number;
  checks: CheckSummary[];
  notes: string[];
  windows: Window[];
}

function windowOf({ from, to, trials }: ReplayedWindow): Window {
  const judgements = trials.map(({ judgement }) => judgement);
  const worst =
    judgements.find(({ state }) => state === 'breached') ?? judgements.find(({ state }) => state !== 'held');
  const [start, end] = [new Date(from).toISOString(), new Date(to).toISOString()];
  return {
    start,
    end,
    breached: worst?.state === 'breached',
    state: worst?.state ?? 'held',
    code: worst?.code,
    reason: worst?.reason,
  };
}

export function backtestReport(
  spec: Template,
  checks: MetricCheck[],
  replayed: ReplayedWindow[],
  notes: string[],
): BacktestReport {
  const windows = replayed.map(windowOf);
  const judged = windows.filter(({ state }) => state !== 'unknown').length;
  const breached = windows.filter((window) => window.breached).length;
  const { from = 0, to = 0 } = replayed[0] ?? {};
  const trialsOf = (index: number): ReplayedWindow['trials'] => replayed.flatMap(({ trials }) => trials[index] ?? []);
  return {
    template: spec.id,
    windowMs: to - from,
    judged,
    breached,
    breachedPercent: judged > 0 ? (100 * breached) / judged : null,
    inconclusive: windows.length - judged,
    inconclusivePercent: (100 * (windows.length - judged)) / Math.max(1, windows.length),
    checks: checks.map((check, index) => summarise(check, trialsOf(index))),
    notes,
    windows,
  };
}

function share({ breached, judged }: { breached: number; judged: number }): string {
  return `${breached} of ${judged} windows (${((100 * breached) / Math.max(1, judged)).toFixed(1)}%)`;
}

function changeWords({ direction, limit, amount, percent, percentInMost }: Sensitivity): string {
  const usual = percent === null ? formatValue(amount) : `${percent.toFixed(0)}%`;
  const most = percentInMost === null ? '' : `, and of ${percentInMost.toFixed(0)}% in nine of ten`;
  return `  detects a ${direction} of ${usual} in half of the windows${most}; the usual limit is ${formatValue(limit)}`;
}

export function backtestLines(report: BacktestReport): string[] {
  const { windows, template, windowMs } = report;
  const breaches = windows.filter((window) => window.breached);
  const unjudged = windows.filter(({ state }) => state === 'unknown');
  const verdict =
    report.judged > 0
      ? `With no fault at all, it would have failed in ${share(report)}.`
      : 'No window could be judged.';
  return [
    `${template}: ${windows.length} windows of ${formatDuration(windowMs)}, ${windows[0]?.start} to ${windows.at(-1)?.end}`,
    style.bold(verdict),
    `It would have been inconclusive in ${report.inconclusive} of ${windows.length} windows (${report.inconclusivePercent.toFixed(1)}%).`,
    ...[...Map.groupBy(unjudged, ({ code }) => code)].map(
      ([code, group]) => `  ${code} in ${group.length}, the first because ${group[0]?.reason}.`,
    ),
    ...report.checks.flatMap((check) => [
      '',
      check.words,
      `  breached in ${share(check)}, and inconclusive in ${check.inconclusive} more`,
      ...check.smallestChange.map(changeWords),
    ]),
    ...(breaches.length > 0 ? ['', 'Latest breaches:'] : []),
    ...breaches.slice(-SHOWN_BREACHES).map(({ start, reason }) => `  ${start}  ${reason}`),
    ...(report.notes.length > 0 ? ['', ...report.notes] : []),
  ];
}
