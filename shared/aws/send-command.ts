import { SendCommandCommand, type SendCommandRequest, type SSMClient } from '@aws-sdk/client-ssm';
import { ThrottledError, UnknownHostError } from '../ports/commands.ts';
import { isAwsError } from './client.ts';
import { LATEST_VERSION } from './release.ts';

/** Gives the command id. */
export async function sendCommand(client: SSMClient, request: SendCommandRequest): Promise<string> {
  try {
    // By default delivery ramps up slowly, and one host's failure cancels it for the rest.
    const { Command } = await client.send(
      new SendCommandCommand({
        DocumentVersion: LATEST_VERSION,
        ...request,
        MaxConcurrency: '100%',
        MaxErrors: '100%',
      }),
    );
    if (!Command?.CommandId) throw new Error('Run Command accepted the command but gave no id');
    return Command.CommandId;
  } catch (cause) {
    if (isAwsError(cause, 'InvalidInstanceId')) {
      throw new UnknownHostError(`Run Command cannot reach one of ${request.InstanceIds?.join(', ')}`, { cause });
    }
    if (isAwsError(cause, 'ThrottlingException')) throw new ThrottledError('Run Command is throttled', { cause });
    throw cause;
  }
}
