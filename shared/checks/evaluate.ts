import { median } from 'simple-statistics';
import type { Alarm } from '../ports/metrics.ts';
import type { Check } from '../template/template.ts';
import { formatDuration } from '../units/duration.ts';
import { type MetricView, type Observation, viewOf } from './observe.ts';
import { periodsFor } from './periods.ts';
import type { ArmedCheck, Judgement, Span } from './result.ts';
import { blindSpot, type Mark, type Stretch, unhealthyStretches } from './stretches.ts';
import { type Track, tracksOf } from './tracks.ts';
import { formatValue } from './words.ts';

/** Results are stored with the run, and a flapping metric on many hosts has no end of spans. */
const MAX_SPANS = 50;

export function unknown(code: string, reason: string): Judgement {
  return { state: 'unknown', code, reason, breaches: [], blips: [] };
}

/** Judges one check on what has been seen since `from`. */
export function evaluate(armed: ArmedCheck, seen: Observation, from: number): Judgement {
  const { check } = armed;
  if (check.kind !== 'alarm') return evaluateMetric(armed, viewOf(seen, check.metric));
  const alarm = alarmOf(seen, check.alarm);
  if (typeof alarm === 'string') return unknown('no-data', alarm);
  const name = check.ready ? `the readiness of ${check.ready.workload}` : `the alarm ${check.alarm}`;
  if (alarm.state === 'ALARM') {
    const span = { from: Math.max(alarm.since, from), to: seen.now };
    const length = formatDuration(Math.max(0, seen.now - alarm.since));
    const reason = alarm.detail
      ? `${alarm.detail}; it has had too few for ${length}`
      : `${name} has been firing for ${length}`;
    if (Math.max(0, seen.now - alarm.since) < check.forMs)
      return { state: 'held', reason, breaches: [], blips: [span] };
    return { state: 'breached', code: 'breach', reason, breaches: [span], blips: [] };
  }
  if (alarm.since <= from) return { state: 'held', reason: `${name} stayed OK`, breaches: [], blips: [] };
  // It left OK and came back. Had that lasted as long as `for`, an earlier poll would have seen it.
  if (check.forMs === 0) return unknown('no-data', `${name} left OK and came back between two looks at it`);
  const blips = [{ from: alarm.since, to: alarm.since }];
  return { state: 'held', reason: `${name} left OK briefly and came back`, breaches: [], blips };
}

/** The alarm when it is OK or firing; otherwise why it tells nothing. */
export function alarmOf({ alarms }: Observation, name: string): Alarm | string {
  const alarm = alarms[name];
  if (typeof alarm === 'string') return alarm;
  if (!alarm || alarm.state === 'missing') return `there is no alarm named ${name}`;
  return alarm.state === 'INSUFFICIENT_DATA' ? `the alarm ${name} has insufficient data` : alarm;
}

export function alarmLagMs(check: Check, seen: Observation): number {
  const alarm = check.kind === 'alarm' && alarmOf(seen, check.alarm);
  return typeof alarm === 'object' ? alarm.lagMs : 0;
}

/** Why no point of the view could tell anything about the check. */
export function unreadable({ check }: ArmedCheck, view: MetricView): string | undefined {
  const { name } = view.metric;
  if (view.unknown !== undefined) return `${name} could not be read: ${view.unknown}`;
  if (view.faulted.length === 0) return `${name} has no host to be read for`;
  const alone = check.kind === 'control' && view.controls.length === 0;
  return alone ? `there is no untouched host with which to compare ${name}` : undefined;
}

export function lapseWords(track: Track, marks: Mark[], periodMs: number): string {
  const middle = median(marks.map((mark) => mark.value));
  const typical = marks.reduce((a, b) => (Math.abs(b.value - middle) < Math.abs(a.value - middle) ? b : a));
  const length = formatDuration(marks.length * periodMs);
  return `${track.label} was ${formatValue(typical.value)} for ${length}; healthy is ${typical.broke}`;
}

export function evaluateMetric(armed: ArmedCheck, view: MetricView): Judgement {
  const { periodMs, name } = view.metric;
  const needed = periodsFor(armed.check.forMs, periodMs);
  const tracks = tracksOf(armed, view, true);
  const lapses = tracks.flatMap((track) =>
    unhealthyStretches(track.marks, periodMs).map((stretch) => {
      const long = stretch.marks.length >= needed;
      return { track, stretch, breach: long && (track.isReal?.(stretch) ?? true) };
    }),
  );
  lapses.sort((a, b) => a.stretch.from - b.stretch.from);
  const spans = (breach: boolean): Span[] => merged(lapses.filter((l) => l.breach === breach).map((l) => l.stretch));
  const found = { breaches: spans(true), blips: spans(false) };
  const first = lapses.find((lapse) => lapse.breach);
  if (first) {
    const reason = lapseWords(first.track, first.stretch.marks, periodMs);
    return { state: 'breached', code: 'breach', reason, ...found };
  }

  const doubt =
    unreadable(armed, view) ??
    tracksOf(armed, view)
      .map((track) => blindness(track, view, needed))
      .find(Boolean);
  if (doubt) return { ...unknown('no-data', doubt), ...found };
  return { state: 'held', reason: heldWords(name, tracks, found.blips.length), ...found };
}

function blindness(track: Track, { span, metric }: MetricView, needed: number): string | undefined {
  if (track.marks.length === 0) return `${track.label} has no data`;
  const spot = blindSpot(track.marks, span, metric.periodMs, needed);
  if (spot) return `${track.label} lacks points in ${formatDuration(spot.to - spot.from)} that could hide a breach`;
  if (track.marks.length * 2 * metric.periodMs < span.to - span.from) return `${track.label} lacks most of its points`;
  return undefined;
}

function heldWords(name: string, tracks: Track[], blips: number): string {
  const values = tracks.flatMap((track) => track.marks.map((mark) => mark.value)).sort((a, b) => a - b);
  const [low, high] = [values[0], values.at(-1)].map((value) => formatValue(value as number));
  const range = low === high ? `at ${low}` : `between ${low} and ${high}`;
  return `${name} stayed ${range}${blips ? `, with ${blips} tolerated ${blips === 1 ? 'blip' : 'blips'}` : ''}`;
}

/** Joins the overlapping spans of several hosts. They come in order of their starts. */
function merged(stretches: Stretch[]): Span[] {
  const spans: Span[] = [];
  for (const { from, to } of stretches) {
    const last = spans.at(-1);
    if (last && from < last.to) last.to = Math.max(last.to, to);
    else spans.push({ from, to });
  }
  return spans.slice(0, MAX_SPANS);
}
