import { randomUUID } from 'node:crypto';
import { StateMachine } from 'aws-local-stepfunctions';
import * as z from 'zod';
import { arn, nameOf } from './account.ts';
import type { Bus } from './eventbridge.ts';
import type { Functions } from './lambda-host.ts';
import { jsonService, operation, parseJson } from './protocols.ts';
import { AwsError, type Service } from './service.ts';
import type { Stack } from './stack.ts';
import type { State } from './state.ts';

type Definition = ConstructorParameters<typeof StateMachine>[0];
type Json = Parameters<StateMachine['run']>[0];
type Handlers = Record<string, (input: Json) => Promise<Json>>;

interface Execution {
  executionArn: string;
  stateMachineArn: string;
  name: string;
  input: string;
  status: 'RUNNING' | 'SUCCEEDED' | 'FAILED' | 'TIMED_OUT' | 'ABORTED';
  startDate: number;
  stopDate?: number;
  output?: string;
  error?: string;
  cause?: string;
}

const MAX_PAYLOAD_BYTES = 262_144;

const startSchema = z.strictObject({
  stateMachineArn: z.string(),
  name: z
    .string()
    .regex(/^[^\s\p{Cc}<>{}[\]?*"#%\\^|~`$&,;:/]{1,80}$/u)
    .default(() => randomUUID()),
  input: z.string().max(MAX_PAYLOAD_BYTES).default('{}'),
});
const executionSchema = z.object({
  executionArn: z.string(),
  error: z.string().optional(),
  cause: z.string().optional(),
});

export function stepFunctionsService(stack: Stack, functions: Functions, bus: Bus, state: State): Service {
  const executions = state.collection<Execution>('executions');
  const aborts = new Map<string, () => void>();
  const machines = new Map(
    stack.all<{ DefinitionString: string }>('AWS::StepFunctions::StateMachine').map(({ name, properties }) => {
      const definition = JSON.parse(properties.DefinitionString) as Definition;
      const machine = new StateMachine(definition, { validationOptions: { noValidate: true } });
      return [arn('states', `stateMachine:${name}`), { machine, handlers: taskHandlers(definition, functions) }];
    }),
  );

  function record(execution: Execution): void {
    executions.set(execution.executionArn, execution);
    const { startDate, stopDate, output = null } = execution;
    void bus.emit({
      source: 'aws.states',
      'detail-type': 'Step Functions Execution Status Change',
      resources: [execution.executionArn],
      detail: { ...execution, output, startDate: startDate * 1000, stopDate: stopDate ? stopDate * 1000 : null },
    });
  }

  function end(executionArn: string, ending: Partial<Execution>): void {
    const execution = find(executionArn);
    if (execution.status === 'RUNNING') record({ ...execution, ...ending, stopDate: Date.now() / 1000 });
    aborts.get(executionArn)?.();
    aborts.delete(executionArn);
  }

  function find(executionArn: string): Execution {
    const execution = executions.get(executionArn);
    if (!execution) throw new AwsError('ExecutionDoesNotExist', `Execution Does Not Exist: '${executionArn}'`);
    return execution;
  }

  function start({ stateMachineArn, name, input }: z.infer<typeof startSchema>): object {
    const { machine, handlers } = machines.get(stateMachineArn) ?? {};
    if (!machine) throw new AwsError('StateMachineDoesNotExist', `State Machine Does Not Exist: '${stateMachineArn}'`);
    const executionArn = arn('states', `execution:${nameOf(stateMachineArn)}:${name}`);
    const earlier = executions.get(executionArn);
    if (earlier?.status === 'RUNNING' && earlier.input === input) return { executionArn, startDate: earlier.startDate };
    if (earlier) throw new AwsError('ExecutionAlreadyExists', `Execution Already Exists: '${executionArn}'`);

    const { abort, result } = machine.run(parseJson(input, 'InvalidExecutionInput') as Json, {
      overrides: { taskResourceLocalHandlers: handlers },
      context: { Execution: { Id: executionArn, Name: name } },
    });
    const startDate = Date.now() / 1000;
    record({ executionArn, stateMachineArn, name, input, status: 'RUNNING', startDate });
    aborts.set(executionArn, abort);
    result.then(
      (output) => end(executionArn, { status: 'SUCCEEDED', output: JSON.stringify(output) }),
      (error: Error) => {
        const status = error.name === 'ExecutionTimeoutError' ? 'TIMED_OUT' : 'FAILED';
        end(executionArn, { status, error: ((error.cause ?? error) as Error).name, cause: error.message });
      },
    );
    return { executionArn, startDate };
  }

  for (const { executionArn } of executions.values()) {
    end(executionArn, { status: 'ABORTED', cause: "The sandbox's control plane was restarted" });
  }

  const resources = (input: { executionArn: string }): string[] => [input.executionArn];
  return jsonService({
    StartExecution: operation(startSchema, start, (input) => [input.stateMachineArn]),
    DescribeExecution: operation(executionSchema, (input) => find(input.executionArn), resources),
    StopExecution: operation(
      executionSchema,
      ({ executionArn, error, cause }) => {
        end(executionArn, { status: 'ABORTED', error, cause });
        return { stopDate: find(executionArn).stopDate };
      },
      resources,
    ),
  });
}

/** Both ways of calling a Lambda: by its ARN, and through the `lambda:invoke` integration. */
function taskHandlers(definition: Definition, functions: Functions): Handlers {
  async function call(reference: string, payload: unknown): Promise<Json> {
    const invocation = await functions.invoke(reference, payload).catch((error: Error) => {
      throw taskError(`Lambda.${error instanceof AwsError ? error.name : 'ServiceException'}`, error.message);
    });
    if ('error' in invocation) throw taskError(invocation.error.errorType, JSON.stringify(invocation.error));
    if (Buffer.byteLength(invocation.json) <= MAX_PAYLOAD_BYTES) return JSON.parse(invocation.json);
    throw taskError('States.DataLimitExceeded', `The result is over ${MAX_PAYLOAD_BYTES} bytes`);
  }

  const handlers: Handlers = {};
  for (const [name, state] of Object.entries(definition.States)) {
    if (state.Type !== 'Task') continue;
    handlers[name] = async (input) => {
      if (!state.Resource.endsWith(':lambda:invoke')) return call(state.Resource, input);
      const { FunctionName, Payload } = input as { FunctionName: string; Payload?: Json };
      return { StatusCode: 200, Payload: await call(FunctionName, Payload ?? {}) };
    };
  }
  return handlers;
}

function taskError(name: string, cause: string): Error {
  return Object.assign(new Error(cause), { name });
}
