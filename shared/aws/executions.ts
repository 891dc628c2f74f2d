import { DescribeExecutionCommand, SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import type { Executions } from '../ports/executions.ts';
import { clientConfig, isAwsError } from './client.ts';

export function sfnExecutions(stateMachineArn: string): Executions {
  const client = new SFNClient(clientConfig());
  return {
    async start(runId, purpose) {
      const name = purpose ? `${runId}-${purpose}` : runId;
      try {
        await client.send(new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify({ runId }) }));
      } catch (error) {
        if (!isAwsError(error, 'ExecutionAlreadyExists')) throw error;
      }
    },

    async state(runId) {
      const executionArn = `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${runId}`;
      try {
        const { status } = await client.send(new DescribeExecutionCommand({ executionArn }));
        return status === 'RUNNING' ? 'running' : 'ended';
      } catch (error) {
        if (isAwsError(error, 'ExecutionDoesNotExist')) return 'missing';
        throw error;
      }
    },
  };
}
