import type { ArmedCheck, Span } from '../checks/result.ts';
import { faultSpan } from '../run/evidence.ts';
import type { RunView } from '../run/run.ts';
import type { Chart } from './chart.ts';

/** From the run's start to its end, or to the latest that is known of a live one. */
export function runSpan(run: RunView): Span {
  const from = run.startedAt ?? run.createdAt;
  const times = run.steps.flatMap(({ begunAt, liveAt, stoppedAt, settledAt }) => [
    begunAt,
    liveAt,
    stoppedAt,
    settledAt,
  ]);
  return { from, to: run.endedAt ?? Math.max(from, ...times.filter((at) => at !== undefined)) };
}

/** From the first injection to the last undo, as the hosts reported them. A step that injected nothing has no band. */
function faultBands(run: RunView, end: number): Chart['bands'] {
  const observing = run.mode === 'observe';
  return run.steps.flatMap((step) => {
    const watched =
      observing && step.liveAt !== undefined ? { from: step.liveAt, to: step.stoppedAt ?? end } : undefined;
    const span = faultSpan(step) ?? watched;
    if (!span) return [];
    // Until the clean-up is known, the fault may still be there.
    if (!step.settledAt) span.to = end;
    return [{ kind: observing ? 'observed' : 'fault', ...span }];
  });
}

function isAbout({ check }: ArmedCheck, name: string): boolean {
  return check.kind !== 'alarm' && check.metric === name;
}

function rulesFor({ armed }: RunView, name: string): Chart['rules'] {
  const assertions = armed?.assertions.filter((one) => isAbout(one, name)) ?? [];
  const postVerify = armed?.postVerify.filter((one) => isAbout(one, name)) ?? [];
  const limits = ({ lower, upper }: ArmedCheck): (number | undefined)[] => [lower, upper];
  const rules = (kind: Chart['rules'][number]['kind'], values: (number | undefined)[]): Chart['rules'] =>
    [...new Set(values)].flatMap((value) => (Number.isFinite(value) ? [{ kind, value: Number(value) }] : []));
  return [
    ...rules('limit', assertions.flatMap(limits)),
    ...rules('afterwards', postVerify.flatMap(limits)),
    ...rules(
      'baseline',
      [...assertions, ...postVerify].map(({ baseline }) => baseline),
    ),
  ];
}

function violations({ armed, steps }: RunView, name: string): Chart['bands'] {
  return steps
    .flatMap(({ checks }) => checks)
    .filter(({ index }) => armed?.assertions[index] && isAbout(armed.assertions[index], name))
    .flatMap(({ blips, breaches }) => [
      ...blips.map((span) => ({ kind: 'blip' as const, ...span })),
      ...breaches.map((span) => ({ kind: 'breach' as const, ...span })),
    ]);
}

/** One chart a metric, all over the same time, so that they can be read against each other. A live run's reach to `now`. */
export function chartsOf(run: RunView, now = 0): Chart[] {
  const samples = new Map(Object.entries(run.samples));
  const series = run.spec.metrics.map(({ name, periodMs }) => ({
    name,
    periodMs,
    points: samples.get(name) ?? [],
    control: samples.get(`${name} (untouched)`) ?? [],
  }));
  const edges = series.flatMap(({ points, control, periodMs }) =>
    [...points, ...control].flatMap(([at]) => [at, at + periodMs]),
  );
  const { from, to } = runSpan(run);
  const span = { from: Math.min(from, ...edges), to: Math.max(to, run.endedAt ?? now, ...edges) };
  const before = { kind: 'before', from: span.from, to: run.steps[0]?.begunAt ?? span.to } as const;
  const bands = [before, ...faultBands(run, span.to)];
  return series.map((one) => ({
    ...one,
    span,
    rules: rulesFor(run, one.name),
    bands: [...bands, ...violations(run, one.name)],
  }));
}
