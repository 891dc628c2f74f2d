import { sealRun } from '../governance/vault-copies.ts';
import type { Uses } from '../ports/services.ts';
import { attempt } from './attempt.ts';
import { type Finishing, finishRun } from './finish.ts';
import { errored } from './outcomes.ts';
import { findRun } from './records.ts';
import { goTo, type TaskInput, type TaskResult } from './task.ts';

/** Lambda wraps a thrown error in JSON, with a stack trace that is of no use in a verdict. */
function causeOf(error: TaskInput['error']): string {
  const message = /"errorMessage":\s*"((?:[^"\\]|\\.)*)"/.exec(error?.Cause ?? '')?.[1];
  return (message ?? error?.Error ?? 'the run was ended without a reason').slice(0, 500);
}

export async function finishTask(s: Finishing, { runId, error }: TaskInput): Promise<TaskResult> {
  if (!(await findRun(s, runId))) return goTo(runId, 'done');
  const waitMs = await finishRun(s, runId, errored('internal-error', `Squall failed: ${causeOf(error)}`));
  return goTo(runId, waitMs > 0 ? 'finish' : 'done', waitMs);
}

/** The sweeper seals whatever this could not. Reports link to `region`. */
export async function finishAndSealTask(
  s: Finishing & Uses<'vault' | 'policy'>,
  input: TaskInput,
  region: string,
): Promise<TaskResult> {
  const result = await finishTask(s, input);
  if (result.next === 'done') await attempt(s, "seal the run's audit", () => sealRun(s, input.runId, region));
  return result;
}
