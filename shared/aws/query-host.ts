import { setTimeout as sleep } from 'node:timers/promises';
import type { SSMClient } from '@aws-sdk/client-ssm';
import { type CommandReader, UnknownHostError } from '../ports/commands.ts';
import { sendCommand } from './send-command.ts';

const PAUSES_MS = [300, 700, 1500, 3000, 4000];

/** Returns the output of a document that has no parameters. It is empty when the host does not respond within 10 s. */
export async function queryHost(
  ssm: SSMClient,
  commands: CommandReader,
  document: string,
  instanceId: string,
): Promise<string> {
  try {
    const commandId = await sendCommand(ssm, { DocumentName: document, InstanceIds: [instanceId], TimeoutSeconds: 30 });
    for (const pauseMs of PAUSES_MS) {
      await sleep(pauseMs);
      const [result] = await commands.results(commandId);
      if (result && result.state !== 'pending') return result.output;
    }
  } catch (error) {
    if (!(error instanceof UnknownHostError)) throw error;
  }
  return '';
}
