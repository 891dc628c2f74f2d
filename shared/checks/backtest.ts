import type { Point } from '../ports/metrics.ts';
import { blackoutDuring } from '../schedule/blackout.ts';
import type { Check, Metric, Template } from '../template/template.ts';
import { DAY, MINUTE } from '../units/duration.ts';
import type { Day, Past } from './baseline.ts';
import { unknown } from './evaluate.ts';
import { judgeMetric } from './judge-metric.ts';
import { armCheck } from './limits.ts';
import type { MetricView } from './observe.ts';
import { endsInLapse, follow } from './overrun.ts';
import {
  type Exclusions,
  earlierDays,
  enoughRecent,
  excludedSpansIn,
  ordinaryPoints,
  recentPoints,
  todaySpan,
} from './past.ts';
import { covering, finalUntil, pointsIn } from './periods.ts';
import type { ArmedCheck, Judgement, Span } from './result.ts';
import { stepDurations } from './sources.ts';
import { trafficDoubt, withTraffic } from './traffic.ts';

/** A metric's past points: oldest first, whole periods apart, and with gaps filled if they mean zero. */
export interface History {
  metric: Metric;
  points: Point[];
}

export interface Trial {
  /** Absent when there was no baseline yet. */
  armed?: ArmedCheck;
  view: MetricView;
  judgement: Judgement;
}

export interface ReplayedWindow extends Span {
  /** One for each check that was replayed. */
  trials: Trial[];
}

export type MetricCheck = Extract<Check, { kind: 'threshold' | 'baseline' }>;

/** Consecutive windows as long as the longest fault, from the first point to the last. */
export function windowsOf(spec: Template, histories: History[]): { span: Span; lengthMs: number; count: number } {
  const from = Math.max(...histories.map(({ points }) => points[0]?.[0] ?? Infinity));
  const to = Math.min(...histories.map(({ points, metric }) => (points.at(-1)?.[0] ?? -Infinity) + metric.periodMs));
  const lengthMs = Math.max(...stepDurations(spec));
  return { span: { from, to }, lengthMs, count: Math.max(0, Math.floor((to - from) / lengthMs)) };
}

/** Arms and judges the checks in each window as a run would have. Windows in which none could have run are left out. */
export function replay(
  spec: Template,
  checks: MetricCheck[],
  histories: History[],
  exclusions: Exclusions,
  earliest = -Infinity,
): ReplayedWindow[] {
  const pasts = new Map(histories.map((history) => [history, pastsOf(spec, history, exclusions)]));
  const checked = checks.map((check) => histories.find(({ metric }) => metric.name === check.metric) as History);
  const { span, lengthMs, count } = windowsOf(spec, checked);
  const windows = Array.from({ length: count }, (_, index) => span.from + index * lengthMs)
    .map((from) => ({ from, to: from + lengthMs }))
    .filter(({ from, to }) => from >= earliest && !blackoutDuring(exclusions.blackouts, from, to))
    .filter((window) => excludedSpansIn(exclusions, window).length === 0);

  // Windows at one time of day share their earlier days, so they are taken together.
  windows.sort((a, b) => (a.from % DAY) - (b.from % DAY));
  const replayed = windows.map((window) => {
    const views = new Map(histories.map((history) => [history.metric.name, viewIn(history, window)]));
    const idle = trafficDoubt({ views }, window);
    const trials = checks.map((check, index): Trial => {
      const history = checked[index] as History;
      const view = views.get(check.metric) as MetricView;
      const past = check.kind === 'baseline' ? pasts.get(history)?.(window) : undefined;
      if (past && !enoughRecent(past.recent)) {
        return { view, judgement: unknown('no-data', `${check.metric} has no baseline yet`) };
      }
      const armed = armCheck(check, 'assertions', past);
      const judgement = withTraffic(judgeMetric(armed, view, window), idle);
      if (!endsInLapse(armed, view, judgement)) return { armed, view, judgement };
      const longer = viewIn(history, { from: window.from, to: window.to + check.forMs });
      return { armed, view, judgement: follow(armed, longer, judgement, view.span.to) };
    });
    return { ...window, trials };
  });
  return replayed.sort((a, b) => a.from - b.from);
}

/** A file's periods need not start on the minute. */
function phaseOf({ metric, points }: History): number {
  return (points[0]?.[0] ?? 0) % metric.periodMs;
}

function viewIn(history: History, window: Span): MetricView {
  const { metric, points } = history;
  const phase = phaseOf(history);
  const { from, to } = covering({ from: window.from - phase, to: window.to - phase }, metric.periodMs);
  const span = { from: from + phase, to: to + phase };
  return { metric, span, faulted: [{ points: pointsIn(points, span), fresh: [] }], controls: [] };
}

/** Gives each window's past. A day that the window before also had is the same object, so it is studied once. */
function pastsOf(spec: Template, history: History, exclusions: Exclusions): (window: Span) => Past {
  const { periodMs } = history.metric;
  const points = ordinaryPoints(history.points, periodMs, exclusions);
  let days: Day[] = [];
  return (window) => {
    const end = finalUntil(history.metric, window.from - phaseOf(history)) + phaseOf(history);
    const today = pointsIn(points, todaySpan(spec, periodMs, end));
    // A run never sees earlier days at periods of under a minute.
    days = (periodMs < MINUTE ? [] : earlierDays(window))
      .map(
        ({ run, around }) =>
          days.find((day) => day.run.from === run.from) ?? { run, periodMs, points: pointsIn(points, around) },
      )
      .filter((day) => day.points.length > 0);
    return { periodMs, today, recent: recentPoints(spec, periodMs, today, end), days };
  };
}
