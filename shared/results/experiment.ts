import { digestOf } from '../audit/hash.ts';
import { findFault } from '../faults/catalogue.ts';
import type { Check, FaultUse, Template } from '../template/template.ts';

/** What a run must repeat in order to close a finding. Digests, because arguments and checks can hold credentials. */
export interface Experiment {
  /** Of the selectors, less their amounts, and of the step's fault types and arguments. */
  faultDigest: string;
  /** For each fault, in the order of `faultDigest`. */
  durationsMs: number[];
  /** Of each guard, each check with its metric's definition, and the traffic. */
  checkDigests: string[];
  recoverWithinMs: number;
}

/** Parsing fills in defaults and converts units, so that `1s` equals `1000ms`. */
function normalizeArguments({ type, args }: FaultUse): unknown {
  return findFault(type)?.args.safeParse(args).data ?? args;
}

/** `stepIndex` counts the plan's steps, which repeat the template's for each stage of a ramp. */
export function describeExperiment(spec: Template, stepIndex: number): Experiment {
  const faults = (spec.steps[stepIndex % spec.steps.length] ?? [])
    .map((use) => ({ digest: digestOf([use.type, normalizeArguments(use)]), durationMs: use.durationMs }))
    .sort((a, b) => a.digest.localeCompare(b.digest));
  const selectors = spec.targets.map(({ amount, spread, ...selector }) => selector);
  const withMetric = (check: Check): unknown[] => [
    check,
    spec.metrics.find(({ name }) => check.kind !== 'alarm' && name === check.metric) ?? null,
  ];
  const checks = [
    ...spec.guards,
    ...spec.assertions.map(withMetric),
    ...spec.rollback.postVerify.map((check) => ['post-verify', ...withMetric(check)]),
    ...(spec.traffic ? [spec.traffic] : []),
  ];
  return {
    faultDigest: digestOf([selectors, faults.map(({ digest }) => digest)]),
    durationsMs: faults.map(({ durationMs }) => durationMs),
    checkDigests: checks.map((check) => digestOf(check)),
    recoverWithinMs: spec.rollback.recoverWithinMs,
  };
}

/** The same faults for at least as long, judged by at least the same checks. */
export function isAtLeastAsSevere(candidate: Experiment, original: Experiment): boolean {
  return (
    candidate.faultDigest === original.faultDigest &&
    original.durationsMs.every((durationMs, index) => (candidate.durationsMs[index] ?? 0) >= durationMs) &&
    original.checkDigests.every((digest) => candidate.checkDigests.includes(digest)) &&
    candidate.recoverWithinMs <= original.recoverWithinMs
  );
}
