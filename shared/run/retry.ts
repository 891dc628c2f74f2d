import type { Uses } from '../ports/services.ts';
import { mayHaveInjected } from '../verdict/judge.ts';
import type { Finished } from './announce.ts';
import type { Run } from './run.ts';
import { startRun } from './start.ts';

/** Obstacles that can pass by themselves. A pause, a blackout or the kill switch is someone's decision. */
const PASSING = [
  ...['locked', 'exclusive', 'quota', 'limit-in-use', 'deploying', 'unanswered', 'internal-error', 'interrupted'],
  ...['unhealthy', 'guard-failing', 'no-data', 'no-traffic', 'no-targets', 'too-few-targets'],
  ...['host-unreachable', 'host-silent', 'host-busy', 'lease-unreachable'],
];
const PAUSE_MS = 60_000;

/** Tries a slot again, within its start deadline, and only when nothing can have been injected. */
export async function retrySlot(s: Uses<'executions'>, run: Run, view: Finished): Promise<void> {
  const { spec, templateVersion, trigger, startBy, queue, retries = 0, endedAt = 0 } = run;
  const left = trigger.kind === 'schedule' ? (spec.schedule?.retry ?? 0) - retries : 0;
  if (left <= 0 || endedAt >= startBy || !PASSING.includes(view.code) || view.steps.some(mayHaveInjected)) return;
  const startAt = endedAt + Math.min(PAUSE_MS, Math.floor((startBy - endedAt) / (left + 1)));
  await startRun(s, { spec, templateVersion, trigger, startAt, startBy, queue, retries: retries + 1 });
}
