import type { Check, Metric, Template } from '../template/template.ts';
import { formatDuration, SECOND } from '../units/duration.ts';
import { alarmOf } from './evaluate.ts';
import { type Observation, viewOf } from './observe.ts';
import { periodsFor } from './periods.ts';
import type { ArmedCheck, Span } from './result.ts';
import { statOf } from './sources.ts';
import { HOLDS, tracksOf } from './tracks.ts';
import { formatValue, OPERATOR_WORDS } from './words.ts';

export interface Diagnostic {
  message: string;
  remedy: string;
}

/** A measured fault can be this much shorter than its step, because injection takes time. */
export function getTimingToleranceMs({ from, to }: Span): number {
  return Math.max(SECOND, 0.05 * (to - from));
}

/** `for`, in whole periods of `metric`, is longer than a step of `durationMs`. `subject` names the step. */
export function findUnreachableFor(
  { forMs }: Check,
  metric: Metric | undefined,
  durationMs: number,
  subject: string,
): Diagnostic | undefined {
  const duration = formatDuration(durationMs);
  if (metric && durationMs < metric.periodMs) {
    const period = formatDuration(metric.periodMs);
    return {
      message: `${subject} lasts ${duration}, which is too short for ${metric.name}, which has one point every ${period}`,
      remedy: `Let the fault last at least ${period}, or use a guard or a metric with a shorter period.`,
    };
  }
  const requiredMs = metric ? periodsFor(forMs, metric.periodMs) * metric.periodMs : forMs;
  if (requiredMs <= durationMs) return undefined;
  const rounding = requiredMs === forMs ? '' : ` (${formatDuration(requiredMs)} in whole periods)`;
  const maxForMs = durationMs - (metric ? durationMs % metric.periodMs : 0);
  return {
    message: `for: ${formatDuration(forMs)}${rounding} could never be reached, because ${subject} lasts ${duration}`,
    remedy: `Shorten "for" to at most ${formatDuration(maxForMs)}, or let the fault last at least ${formatDuration(requiredMs)}.`,
  };
}

/** The values that `metric` can have, as far as its definition tells. */
function getValueRange({ traffic }: Template, metric: Metric): [number, number] {
  const { source, name } = metric;
  if (source.kind === 'replay') {
    if (name.endsWith('-rate')) return [0, 1];
    return [0, /-p\d+$/.test(name) ? (traffic?.timeoutMs ?? Infinity) : Infinity];
  }
  if (statOf(metric) === 'SampleCount') return [0, Infinity];
  const isEc2Cpu = source.kind === 'cloudwatch' && source.namespace === 'AWS/EC2' && source.name === 'CPUUtilization';
  return isEc2Cpu && /^(Average|Minimum|Maximum|p\d)/.test(source.stat) ? [0, 100] : [-Infinity, Infinity];
}

/** Every value that `metric` can have satisfies the check. */
export function findUnreachableLimit(
  spec: Template,
  { check, lower, upper }: Pick<ArmedCheck, 'check' | 'lower' | 'upper'>,
  metric: Metric,
): Diagnostic | undefined {
  const [min, max] = getValueRange(spec, metric);
  const limits: [keyof typeof HOLDS, number | undefined][] =
    check.kind === 'threshold'
      ? [[check.operator, check.threshold]]
      : [
          ['>=', lower],
          ['<=', upper],
        ];
  const conditions: string[] = [];
  for (const [operator, limit] of limits) {
    if (limit === undefined) continue;
    if (!HOLDS[operator](min, limit) || !HOLDS[operator](max, limit)) return undefined;
    conditions.push(`${OPERATOR_WORDS[operator]} ${formatValue(limit)}`);
  }
  if (conditions.length === 0) return undefined;
  const range = max === Infinity ? `never below ${min}` : `between ${min} and ${max}`;
  const isLatency = metric.source.kind === 'replay' && max === spec.traffic?.timeoutMs;
  return {
    message: `${metric.name} is always ${conditions.join(' and ')}, because its values are ${range}`,
    remedy: `Choose a limit inside that range${isLatency ? ", or raise the traffic's timeout" : ''}.`,
  };
}

/** Why the check could not have been breached during `fault`: the reason of a `checks-blind` result. */
export function findBlindReason(spec: Template, armed: ArmedCheck, seen: Observation, fault: Span): string | undefined {
  const { check } = armed;
  const view = check.kind === 'alarm' ? undefined : viewOf(seen, check.metric);
  const durationMs = fault.to - fault.from;
  const maxDurationMs = durationMs + getTimingToleranceMs(fault);
  const diagnostic =
    (findUnreachableFor(check, view?.metric, maxDurationMs, 'the step') &&
      findUnreachableFor(check, view?.metric, durationMs, 'the step')) ??
    (view ? findUnreachableLimit(spec, armed, view.metric) : findSlowAlarm(check, seen, maxDurationMs));
  if (diagnostic) return `${diagnostic.message}. ${diagnostic.remedy.replace(/\.$/, '')}`;
  return view && tracksOf(armed, view).find((track) => track.powerless)?.powerless;
}

function findSlowAlarm(check: Check, seen: Observation, durationMs: number): Diagnostic | undefined {
  if (check.kind !== 'alarm') return undefined;
  const alarm = alarmOf(seen, check.alarm);
  const evaluationMs = (typeof alarm === 'object' && alarm.evaluationMs) || 0;
  if (evaluationMs + check.forMs <= durationMs) return undefined;
  const withFor = check.forMs > 0 ? `, and then for: ${formatDuration(check.forMs)}` : '';
  return {
    message: `the alarm ${check.alarm} needs ${formatDuration(evaluationMs)} of breaching data to fire${withFor}, which is longer than the step`,
    remedy: `Let the fault last at least ${formatDuration(evaluationMs + check.forMs)}, or check the alarm's metric with a threshold.`,
  };
}
