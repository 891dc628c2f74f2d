import type { Uses } from '../ports/services.ts';
import type { Template } from '../template/template.ts';
import { lapseWords, unreadable } from './evaluate.ts';
import { type MetricView, type Observation, observe, viewOf } from './observe.ts';
import { covering, graceMs, periodsFor } from './periods.ts';
import type { ArmedCheck, CheckResult, Judgement, Scope, Span } from './result.ts';
import { metricsOf } from './sources.ts';
import { unhealthyStretches } from './stretches.ts';
import { tracksOf } from './tracks.ts';

interface Judged {
  assertions: ArmedCheck[];
  results: CheckResult[];
  /** What the results were made from: the periods that the fault touched. */
  seen: Observation;
}

/**
 * The undo does not reset `for`: a lapse that outlasts the fault is followed until it ends or becomes a breach.
 * Gives undefined while one has done neither.
 */
export async function followLapses(
  s: Uses<'metrics' | 'kubernetes'>,
  spec: Template,
  scope: Scope,
  fault: Span,
  { assertions, results, seen }: Judged,
): Promise<CheckResult[] | undefined> {
  const open = assertions.filter(
    (armed, index) =>
      armed.check.kind !== 'alarm' && endsInLapse(armed, viewOf(seen, armed.check.metric), results[index]),
  );
  if (open.length === 0) return results;
  const checks = open.map(({ check }) => check);
  const longer = { from: fault.from, to: fault.to + Math.max(...checks.map(({ forMs }) => forMs)) };
  const spanFor = (periodMs: number): Span => covering(longer, periodMs);
  const later = await observe(s, { metrics: metricsOf(spec, checks), checks, scope, spanFor });

  let waiting = false;
  const followed = results.map((result, index) => {
    const armed = assertions[index] as ArmedCheck;
    if (!open.includes(armed) || armed.check.kind === 'alarm') return result;
    const view = viewOf(later, armed.check.metric);
    const { periodMs, lagMs } = view.metric;
    const after = { ...result, ...follow(armed, view, result, covering(fault, periodMs).to) };
    waiting ||= after.code === 'no-data' && later.now < spanFor(periodMs).to + lagMs + graceMs(view.metric);
    return after;
  });
  return waiting && !followed.some(({ state }) => state === 'breached') ? undefined : followed;
}

export function endsInLapse(armed: ArmedCheck, view: MetricView, judgement: Judgement | undefined): boolean {
  const isUndecided = judgement?.state === 'held' || judgement?.code === 'too-noisy';
  return isUndecided && tracksOf(armed, view).some(({ marks }) => marks.at(-1)?.broke);
}

/** Judges a held check again, on a view that reaches `for` beyond the fault. */
export function follow(armed: ArmedCheck, view: MetricView, held: Judgement, faultEnd: number): Judgement {
  const { periodMs } = view.metric;
  const needed = periodsFor(armed.check.forMs, periodMs);
  const lapses = tracksOf(armed, view).flatMap((track) =>
    unhealthyStretches(track.marks, periodMs)
      .filter(({ from }) => from < faultEnd)
      .map((stretch) => ({ track, stretch, words: lapseWords(track, stretch.marks, periodMs) })),
  );
  const breach = lapses.find(
    ({ track, stretch }) => stretch.marks.length >= needed && (track.isReal?.(stretch) ?? true),
  );
  if (breach) {
    const { from, to } = breach.stretch;
    const reason = `${breach.words}. The lapse began under the fault and outlasted it`;
    const blips = held.blips.filter((blip) => blip.to <= from);
    return { ...held, state: 'breached', code: 'breach', reason, breaches: [{ from, to }], blips };
  }
  const unended = lapses.find(
    ({ track, stretch }) => stretch.marks.length < needed && stretch.marks.at(-1) === track.marks.at(-1),
  );
  const doubt = unreadable(armed, view) ?? (unended && `${unended.words}, and no later point shows that lapse ending`);
  return doubt ? { ...held, state: 'unknown', code: 'no-data', reason: doubt } : held;
}
