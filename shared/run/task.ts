/** The state machine's tasks. `observe` is `hold` under a role that cannot inject. */
export type TaskName = 'plan' | 'baseline' | 'hold' | 'observe' | 'settle' | 'recover' | 'finish';

export interface TaskInput {
  runId: string;
  task: TaskName;
  /** What a Catch caught; only `finish` is given one. */
  error?: { Error?: string; Cause?: string };
}

export interface TaskResult {
  runId: string;
  next: TaskName | 'done';
  /** Whole seconds to wait before `next`; 0 for none. */
  waitSeconds: number;
}

export function goTo(runId: string, next: TaskResult['next'], waitMs = 0): TaskResult {
  return { runId, next, waitSeconds: Math.max(0, Math.ceil(waitMs / 1000)) };
}
