import { evaluateMetric, lapseWords } from './evaluate.ts';
import type { MetricView } from './observe.ts';
import { periodsFor } from './periods.ts';
import type { ArmedCheck, Judgement, Span } from './result.ts';
import type { Mark } from './stretches.ts';
import { type Track, tracksOf } from './tracks.ts';
import {
  findLevelExceedance,
  findSustainedExceedance,
  formatExceedance,
  formatTooNoisy,
  toStretch,
} from './user-limit.ts';

/** Adds to `evaluateMetric` the rules that need every period of `fault`. */
export function judgeMetric(armed: ArmedCheck, view: MetricView, fault: Span): Judgement {
  const judgement = evaluateMetric(armed, view);
  if (judgement.state === 'breached') return judgement;
  const { periodMs } = view.metric;
  const forPeriods = periodsFor(armed.check.forMs, periodMs);
  let tooNoisyReason: string | undefined;
  for (const track of tracksOf(armed, view)) {
    const { marks, isComplete } = getFaultMarks(track, view, fault);
    const stretch = toStretch(marks, periodMs);
    const toBreach = (reason: string): Judgement => {
      const blips = judgement.blips.filter(({ from, to }) => to <= stretch.from || from >= stretch.to);
      return { state: 'breached', code: 'breach', reason, breaches: [{ from: stretch.from, to: stretch.to }], blips };
    };
    if (isComplete && marks.every((mark) => mark.broke) && (track.isReal?.(stretch) ?? true)) {
      return toBreach(`${lapseWords(track, marks, periodMs)}. The violation lasted the whole fault`);
    }
    const level = findLevelExceedance(marks, forPeriods);
    if (level && isComplete && track.isLevelSignificant?.(level)) {
      return toBreach(formatExceedance(track, level, periodMs));
    }
    const exceedance = level ?? findSustainedExceedance(track, forPeriods, periodMs);
    if (exceedance) tooNoisyReason ??= formatTooNoisy(track, exceedance, periodMs);
  }
  if (!tooNoisyReason || judgement.state === 'unknown') return judgement;
  return { ...judgement, state: 'unknown', code: 'too-noisy', reason: tooNoisyReason };
}

/**
 * The periods at the edges of `fault` also hold healthy time, so they are used only when no period is wholly inside it.
 * `isComplete` is true when more than half of the periods have a point.
 */
function getFaultMarks(
  track: Track,
  { span, metric }: MetricView,
  fault: Span,
): { marks: Mark[]; isComplete: boolean } {
  const { periodMs } = metric;
  const inner = {
    from: span.from + (span.from < fault.from ? periodMs : 0),
    to: span.from + Math.floor((fault.to - span.from) / periodMs) * periodMs,
  };
  const { from, to } = inner.from < inner.to ? inner : span;
  const marks = track.marks.filter(({ at }) => at >= from && at < to);
  return { marks, isComplete: 2 * marks.length * periodMs > to - from };
}
