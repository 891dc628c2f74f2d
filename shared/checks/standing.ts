import { formatDuration } from '../units/duration.ts';
import { alarmOf, lapseWords, unreadable } from './evaluate.ts';
import { type MetricView, type Observation, viewOf } from './observe.ts';
import type { ArmedCheck } from './result.ts';
import { healthyTail, type Mark, unhealthyStretches } from './stretches.ts';
import { type Track, tracksOf } from './tracks.ts';
import { findExceededSide, formatTooNoisy } from './user-limit.ts';

/** How a check stands at the end of what was seen, and for how long it has stood so. */
export type Standing =
  | { state: 'healthy'; since: number; forMs: number }
  | { state: 'unhealthy'; reason: string; forMs: number }
  | { state: 'unknown'; reason: string; code?: 'too-noisy' };

export function standingOf(armed: ArmedCheck, seen: Observation): Standing {
  const { check } = armed;
  if (check.kind !== 'alarm') {
    const view = viewOf(seen, check.metric);
    const reason = unreadable(armed, view);
    if (reason) return { state: 'unknown', reason };
    return worstOf(tracksOf(armed, view).map((track) => trackStanding(track, view, check.forMs))) as Standing;
  }
  const alarm = alarmOf(seen, check.alarm);
  if (typeof alarm === 'string') return { state: 'unknown', reason: alarm };
  const forMs = Math.max(0, seen.now - alarm.since);
  if (alarm.state === 'OK') return { state: 'healthy', since: alarm.since, forMs };
  return { state: 'unhealthy', reason: alarm.detail ?? `the alarm ${check.alarm} is firing`, forMs };
}

function trackStanding(track: Track, { metric, span }: MetricView, forMs: number): Standing {
  const { periodMs } = metric;
  const last = track.marks.at(-1);
  if (!last) return { state: 'unknown', reason: `${track.label} has no data` };
  const silentMs = span.to - last.at - periodMs;
  // One period may be late; an older point says nothing about the present.
  if (silentMs > periodMs) {
    return { state: 'unknown', reason: `${track.label} has had no data for ${formatDuration(silentMs)}` };
  }
  const lapse = last.broke ? unhealthyStretches(track.marks, periodMs).at(-1) : undefined;
  const side = findExceededSide(last) ?? 'upper';
  // A baseline's noise limit is for points that last `for`, so noise alone exceeds it for less.
  const isNoise = lapse && lapse.marks.length * periodMs < forMs && (track.getExceedanceRate?.(side) ?? 0) > 0;
  if (lapse && !isNoise && (track.isReal?.(lapse) ?? true)) {
    return {
      state: 'unhealthy',
      reason: lapseWords(track, lapse.marks, periodMs),
      forMs: lapse.marks.length * periodMs,
    };
  }
  // A control check's marks are broken at the user's limit, so only its significant violations end the tail.
  const tail = track.isReal ? getMarksAfterViolations(track, periodMs) : healthyTail(track.marks);
  const since = findHealthyStart(tail);
  if (since) return { state: 'healthy', since: since.at, forMs: (tail.length - tail.indexOf(since)) * periodMs };
  const marks = track.marks.slice(track.marks.findLastIndex((mark) => findExceededSide(mark) !== side) + 1);
  return { state: 'unknown', code: 'too-noisy', reason: formatTooNoisy(track, { side, marks }, periodMs) };
}

function getMarksAfterViolations({ marks, isReal }: Track, periodMs: number): Mark[] {
  const end = unhealthyStretches(marks, periodMs).findLast((stretch) => isReal?.(stretch))?.to ?? -Infinity;
  return marks.filter(({ at }) => at >= end);
}

/** The earliest point within the user's limit from which most points are within it. */
function findHealthyStart(marks: Mark[]): Mark | undefined {
  let start: Mark | undefined;
  let balance = 0;
  for (const mark of marks.toReversed()) {
    const isWithinLimit = !findExceededSide(mark);
    balance += isWithinLimit ? 1 : -1;
    if (isWithinLimit && balance > 0) start = mark;
  }
  return start;
}

/** Unhealthy before unknown before healthy; then the longest lapse, or the shortest health. */
export function worstOf(standings: Standing[]): Standing | undefined {
  const badness = (standing: Standing): number => {
    if (standing.state === 'unknown') return 0;
    return standing.state === 'unhealthy' ? standing.forMs + 1 : -standing.forMs - 1;
  };
  return standings.toSorted((a, b) => badness(b) - badness(a))[0];
}
