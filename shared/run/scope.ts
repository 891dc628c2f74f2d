import type { Scope } from '../checks/result.ts';
import { plannedStep } from './records.ts';
import type { Plan } from './run.ts';

/** The hosts that a step faults, and those that it leaves alone, which include the later steps' targets. */
export function scopeOf(plan: Plan, index: number): Scope {
  const ids = new Set(plannedStep(plan, index).targetIds);
  return {
    targets: plan.targets.filter(({ id }) => ids.has(id)),
    controls: [...plan.controls, ...plan.targets.filter(({ id }) => !ids.has(id))],
  };
}
