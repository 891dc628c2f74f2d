import type { Check, Metric, Template } from '../template/template.ts';
import { formatDuration } from '../units/duration.ts';
import { type Diagnostic, findUnreachableFor, findUnreachableLimit } from './detectability.ts';
import { isPerHost, stepDurations } from './sources.ts';

interface Problem extends Diagnostic {
  /** The check is blind in one step, which another check or a guard can still decide. */
  isWarning?: boolean;
}

export interface CheckProblem extends Problem {
  list: 'assertions' | 'postVerify';
  index: number;
}

/** Checks that could not do what they say, whatever the system does. */
export function checkProblems(spec: Template): CheckProblem[] {
  const lists = [
    { list: 'assertions', checks: spec.assertions, timing: faultTiming },
    { list: 'postVerify', checks: spec.rollback.postVerify, timing: recoveryTiming },
  ] as const;
  return lists.flatMap(({ list, checks, timing }) =>
    checks.flatMap((check, index) => {
      const metric = findMetric(spec, check);
      const diagnostics = [metric && wrongKind(check, metric), timing(spec, check, metric)];
      return diagnostics.flatMap((diagnostic) => (diagnostic ? [{ list, index, ...diagnostic }] : []));
    }),
  );
}

function wrongKind(check: Check, metric: Metric): Diagnostic | undefined {
  if (check.kind === 'control' && !isPerHost(metric)) {
    return {
      message: `${metric.name} is the same for every host, so faulted hosts cannot be compared with untouched ones`,
      remedy: 'Put ${target.id} or ${target.address} in its dimensions or query.',
    };
  }
  if (check.kind === 'baseline' && isPerHost(metric)) {
    return {
      message: `${metric.name} is read for each host, and a baseline is kept only for a whole service`,
      remedy: 'Compare it with untouched hosts (control), or give it a threshold.',
    };
  }
  return undefined;
}

/** The faults of a parallel step are undone together, so each lasts as long as the step. */
function faultTiming(spec: Template, check: Check, metric?: Metric): Problem | undefined {
  const durations = stepDurations(spec);
  const problems = durations.flatMap((durationMs, index): Problem[] => {
    const subject = `step ${index + 1} (${spec.steps[index]?.map(({ type }) => type).join(', ')})`;
    const diagnostic = findUnreachableFor(check, metric, durationMs, subject);
    if (!diagnostic) return [];
    const isUsable = check.forMs <= Math.max(...durations) && durationMs >= (metric?.periodMs ?? 0);
    return [{ ...diagnostic, isWarning: isUsable && hasObserver(spec, durationMs) }];
  });
  const error = problems.find(({ isWarning }) => !isWarning);
  return error ?? (metric && findUnreachableLimit(spec, { check }, metric)) ?? problems[0];
}

/** Whether a guard or an assertion can be the evidence for a step of `durationMs`. */
function hasObserver(spec: Template, durationMs: number): boolean {
  const fitsStep = (check: Check): boolean => !findUnreachableFor(check, findMetric(spec, check), durationMs, '');
  return spec.guards.length > 0 || spec.assertions.some(fitsStep);
}

function findMetric(spec: Template, check: Check): Metric | undefined {
  return check.kind === 'alarm' ? undefined : spec.metrics.find(({ name }) => name === check.metric);
}

function recoveryTiming({ rollback }: Template, check: Check): Diagnostic | undefined {
  if (check.forMs <= rollback.recoverWithinMs) return undefined;
  const within = formatDuration(rollback.recoverWithinMs);
  return {
    message: `for: ${formatDuration(check.forMs)} could never be reached, because recover-within is ${within}`,
    remedy: `Shorten "for" to at most ${within}, or lengthen recover-within.`,
  };
}
