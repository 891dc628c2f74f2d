import { StateMachine } from 'aws-local-stepfunctions';
import { expect, test } from 'vitest';
import { stateMachineDefinition, TASK_FUNCTIONS } from '../../../infra/state-machine-definition.ts';

const arns = Object.fromEntries(
  Object.values(TASK_FUNCTIONS).map((name) => [name, `arn:aws:lambda:us-east-1:111122223333:function:${name}`]),
);

/** Runs the definition with no pauses. `replies` gives each task's answers in turn; an Error is thrown every time. */
async function execute(replies) {
  const definition = stateMachineDefinition(arns);
  const calls = [];
  const reply = async (input) => {
    calls.push(input);
    if (replies[input.task] instanceof Error) throw replies[input.task];
    const [next, waitSeconds = 0] = replies[input.task].shift();
    return { runId: input.runId, next, waitSeconds };
  };
  const each = (type, value) =>
    Object.fromEntries(
      Object.entries(definition.States).flatMap(([name, { Type }]) => (Type === type ? [[name, value]] : [])),
    );
  const { result, eventLogs } = new StateMachine(definition).run(
    { runId: 'run-1' },
    {
      overrides: {
        taskResourceLocalHandlers: each('Task', reply),
        waitTimeOverrides: each('Wait', 0),
        retryIntervalOverrides: each('Task', 0),
      },
    },
  );
  const failure = await result.then(
    () => undefined,
    (error) => error,
  );
  const entered = [];
  for await (const { type, state } of eventLogs) if (type === 'StateEntered') entered.push(state.name);
  return { calls, failure, entered };
}

test('tasks follow one another, and only a wait costs a third transition', async () => {
  const { calls, failure, entered } = await execute({
    plan: [['baseline']],
    baseline: [['baseline', 30], ['hold']],
    hold: [['finish']],
    finish: [['done']],
  });
  expect(failure).toBeUndefined();
  expect(calls).toEqual(['plan', 'baseline', 'baseline', 'hold', 'finish'].map((task) => ({ runId: 'run-1', task })));
  expect(entered.filter((name) => name !== 'next?')).toEqual([
    ...['plan', 'baseline', 'wait for baseline', 'baseline', 'hold', 'finish', 'done'],
  ]);
  expect(entered).toHaveLength(12);
});

test.each(Object.keys(TASK_FUNCTIONS).filter((task) => task !== 'finish'))(
  'when %s keeps failing, finish is told why',
  async (task) => {
    const { calls, failure } = await execute({ plan: [[task]], [task]: new Error('broken'), finish: [['done']] });
    expect(failure).toBeUndefined();
    expect(calls.filter((call) => call.task === task)).toHaveLength(4);
    expect(calls.at(-1)).toMatchObject({ runId: 'run-1', task: 'finish', error: { Error: expect.any(String) } });
  },
);

test.each([
  ['finish keeps failing', { plan: [['finish']], finish: new Error('broken') }],
  ['a task names an unknown one', { plan: [['dance']] }],
])('the execution fails, which wakes the sweeper, when %s', async (_, replies) => {
  expect((await execute(replies)).failure).toBeInstanceOf(Error);
});
