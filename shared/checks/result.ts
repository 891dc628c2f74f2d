import type { Point } from '../ports/metrics.ts';
import type { Target } from '../targets/target.ts';
import type { Check } from '../template/template.ts';

export interface Span {
  from: number;
  to: number;
}

/** The faulted hosts, and untouched ones of the same services. */
export interface Scope {
  targets: Target[];
  controls: Target[];
}

/** A check with the limits in force for one run. Plain JSON, stored with the run. */
export interface ArmedCheck {
  check: Check;
  /** "healthy while orders-error-rate is below 0.01" */
  words: string;
  /** `lower` and `upper` are the limits that the user wrote. */
  lower?: number;
  upper?: number;
  baseline?: number;
  /** Of a `baseline` check, for each side that has a limit. */
  noise?: { lower?: Noise; upper?: Noise };
}

/** How far a healthy metric deviates towards one of its limits. */
export interface Noise {
  /** The level from which the user's percentage is taken. */
  expected: number;
  /** `expected`, or the metric's recent level if that is nearer the limit. Noise is measured from it. */
  level: number;
  /** Points beyond this for `for` are a breach. Never tighter than the user's limit. */
  limit: number;
  /** The share of healthy points that are beyond the user's percentage. */
  exceedanceRate: number;
  /** The length of the metric's recurring bursts, or 0. */
  burstPeriods: number;
  /** The usual difference between nearby points; absent for a metric that is mostly zero. */
  step?: number;
}

export interface ArmedChecks {
  assertions: ArmedCheck[];
  postVerify: ArmedCheck[];
}

export interface CheckResult {
  /** Index into the armed assertions. */
  index: number;
  state: 'held' | 'breached' | 'unknown';
  /** `breach`, `no-data`, `no-traffic`, `lost-sight`, `too-noisy` or `checks-blind`; absent when the check held. */
  code?: string;
  reason: string;
  /** False for at least `for`. */
  breaches: Span[];
  /** False for less than `for`, and tolerated. */
  blips: Span[];
}

/** What the rules find for one check, before it is given its place in the list. */
export type Judgement = Omit<CheckResult, 'index'>;

/** Points by metric name, kept with the run because CloudWatch thins its own. */
export type Samples = Record<string, Point[]>;
