import type { TaskName } from '../shared/run/task.ts';
import { FUNCTIONS } from '../shared/stack/functions.ts';

export type TaskFunction = 'orchestrate' | 'hold' | 'observe' | 'settle';

export const TASK_FUNCTIONS: Record<TaskName, TaskFunction> = {
  plan: 'orchestrate',
  baseline: 'orchestrate',
  hold: 'hold',
  observe: 'observe',
  settle: 'settle',
  recover: 'orchestrate',
  finish: 'settle',
};

export type State = { Type: 'Task' | 'Choice' | 'Wait' | 'Succeed' | 'Fail' } & Record<string, unknown>;

export interface Definition {
  Comment: string;
  StartAt: TaskName;
  TimeoutSeconds: number;
  States: Record<string, State>;
}

/** A backstop: a run's own `timeout` ends it long before. */
const MOST_SECONDS = 21 * 24 * 3600;
/** So that Lambda's own time-out comes first, and a retry never overlaps the attempt before it. */
const TIMEOUT_MARGIN_SECONDS = 30;

const CHOOSE = 'next?';
const FINISH_AFTER_ERROR = 'finish after an error';

// Every task is idempotent. The first retries come quickly, because a lease lapses within seconds.
const backOff = { IntervalSeconds: 1, BackoffRate: 2, MaxDelaySeconds: 20, JitterStrategy: 'FULL' };
const Retry = [
  {
    ErrorEquals: [
      'Lambda.ServiceException',
      'Lambda.AWSLambdaException',
      'Lambda.SdkClientException',
      'Lambda.ClientExecutionTimeoutException',
      'Lambda.TooManyRequestsException',
    ],
    MaxAttempts: 8,
    ...backOff,
  },
  // Thrown errors, and time-outs and crashes (`Sandbox.Timedout`, `Lambda.Unknown`).
  { ErrorEquals: ['States.ALL'], MaxAttempts: 3, ...backOff },
];

/**
 * Each task names the next, and one Choice goes there. A Wait of its own in front of each task
 * saves a second Choice, so a task costs two transitions, or three with a wait.
 */
export function stateMachineDefinition(functionArns: Record<TaskFunction, string>): Definition {
  const taskState = (task: TaskName, moreInput: object = {}): State => ({
    Type: 'Task',
    Resource: functionArns[TASK_FUNCTIONS[task]],
    Parameters: { 'runId.$': '$.runId', task, ...moreInput },
    TimeoutSeconds: FUNCTIONS[TASK_FUNCTIONS[task]].timeoutSeconds + TIMEOUT_MARGIN_SECONDS,
    Retry,
    // When `finish` itself keeps failing, the execution fails, and that wakes the sweeper.
    ...(task !== 'finish' && {
      Catch: [{ ErrorEquals: ['States.ALL'], ResultPath: '$.error', Next: FINISH_AFTER_ERROR }],
    }),
    Next: CHOOSE,
  });

  const States: Record<string, State> = {};
  const Choices: object[] = [{ Variable: '$.next', StringEquals: 'done', Next: 'done' }];
  for (const task of Object.keys(TASK_FUNCTIONS) as TaskName[]) {
    const isNext = { Variable: '$.next', StringEquals: task };
    const wait = `wait for ${task}`;
    States[task] = taskState(task);
    States[wait] = { Type: 'Wait', SecondsPath: '$.waitSeconds', Next: task };
    Choices.push(
      { And: [isNext, { Variable: '$.waitSeconds', NumericGreaterThan: 0 }], Next: wait },
      { ...isNext, Next: task },
    );
  }

  return {
    Comment: 'One Squall run. Its context is in DynamoDB; only its id passes through here.',
    StartAt: 'plan',
    TimeoutSeconds: MOST_SECONDS,
    States: {
      ...States,
      [FINISH_AFTER_ERROR]: taskState('finish', { 'error.$': '$.error' }),
      [CHOOSE]: { Type: 'Choice', Choices, Default: 'unknown task' },
      'unknown task': { Type: 'Fail', Error: 'UnknownTask', Cause: 'A task named a next one that does not exist.' },
      done: { Type: 'Succeed' },
    },
  };
}
