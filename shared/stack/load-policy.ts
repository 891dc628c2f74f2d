import { defaultPolicy } from '../policy/defaults.ts';
import { findPolicy } from '../policy/find.ts';
import { parsePolicy } from '../policy/parse.ts';
import type { Policy } from '../policy/policy.ts';
import { formatProblem } from '../template/problem.ts';
import { readSource } from '../template/source-file.ts';

/** The policy that a stack ships: the named file, the nearest squall.yaml, or else the production preset. */
export function loadPolicy(file?: string): Policy {
  const source = file === undefined ? findPolicy(process.cwd(), '') : readSource(file);
  if (!source) return defaultPolicy('production');
  const { policy, problems } = parsePolicy(source);
  if (!policy) throw new Error(problems.map(formatProblem).join('\n'));
  return policy;
}

/** Each live run keeps one execution busy. If runs took them all, Lambda would throttle the kill switch. */
export function runsAtOnce({ limits }: Policy, accountConcurrency = Infinity): number {
  return Math.min(limits.concurrentRuns, Math.max(1, Math.floor(accountConcurrency / 2)));
}
