import { stateMachineDefinition, TASK_FUNCTIONS } from '../../infra/state-machine-definition.ts';
import { holdTask } from '../../shared/run/hold-task.ts';
import { tasks } from '../support/memory/drive.ts';
import { invoke } from './lambda.ts';

const definition = stateMachineDefinition(
  Object.fromEntries(Object.values(TASK_FUNCTIONS).map((name) => [name, name])),
);
const MOST_TRANSITIONS = 8000;

const at = (data, path) => data[path.slice(2)];

function holds(rule, data) {
  if (rule.And) return rule.And.every((part) => holds(part, data));
  if ('StringEquals' in rule) return at(data, rule.Variable) === rule.StringEquals;
  if ('NumericGreaterThan' in rule) return at(data, rule.Variable) > rule.NumericGreaterThan;
  throw new Error(`The simulation does not know the rule ${JSON.stringify(rule)}`);
}

function callTask(world, state, input) {
  if (TASK_FUNCTIONS[input.task] !== state.Resource) world.violate(`${input.task} was sent to ${state.Resource}`);
  const holding = input.task === 'hold' || input.task === 'observe';
  const work = (s) =>
    holding ? holdTask(s, input, s.clock.now() + world.weather.handOverMs) : tasks[input.task](s, input);
  if (world.chance(world.weather.twice)) {
    world.count('twice');
    world.later(world.between(0, 15_000), () => invoke(world, work));
  }
  return invoke(world, work);
}

async function runTask(world, state, data) {
  const parameters = Object.entries(state.Parameters);
  const input = Object.fromEntries(
    parameters.map(([key, value]) => (key.endsWith('.$') ? [key.slice(0, -2), at(data, value)] : [key, value])),
  );
  const attempts = new Map();
  for (;;) {
    try {
      return { data: await callTask(world, state, input), next: state.Next };
    } catch (error) {
      const matches = ({ ErrorEquals }) => ErrorEquals.includes('States.ALL') || ErrorEquals.includes(error.message);
      const retry = state.Retry.find(matches);
      const made = attempts.get(retry) ?? 0;
      if (made >= (retry?.MaxAttempts ?? 0)) {
        const caught = state.Catch?.find(matches);
        return { data: { ...data, error: { Error: error.message } }, next: caught?.Next };
      }
      attempts.set(retry, made + 1);
      await world.services.clock.sleep(world.between(0, 1000 * retry.IntervalSeconds * retry.BackoffRate ** made));
    }
  }
}

/** Interprets the deployed definition on the virtual clock. As in AWS, stopping it does not stop a running Lambda. */
export async function execute(world, execution) {
  let data = { runId: execution.runId };
  for (let name = definition.StartAt, transitions = 0; name && execution.state === 'running'; transitions++) {
    if (transitions > MOST_TRANSITIONS) world.violate(`${execution.runId} overran the history limit`);
    const state = definition.States[name];
    if (state.Type === 'Task') ({ data, next: name } = await runTask(world, state, data));
    else if (state.Type === 'Choice') name = state.Choices.find((rule) => holds(rule, data))?.Next ?? state.Default;
    else if (state.Type === 'Wait')
      name = await world.services.clock.sleep(1000 * at(data, state.SecondsPath)).then(() => state.Next);
    else name = undefined;
  }
  execution.state = 'ended';
}
