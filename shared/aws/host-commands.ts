import { SSMClient } from '@aws-sdk/client-ssm';
import type { CommandResult } from '../ports/commands.ts';
import type { Inspector } from '../ports/inspector.ts';
import type { AwsSettings } from './api-client.ts';
import { clientConfig } from './client.ts';
import { commandResults } from './command-reader.ts';
import { sendCommand } from './send-command.ts';

export function ssmInspector(DocumentName: string): Inspector {
  const client = new SSMClient(clientConfig());
  return {
    inspect: (InstanceIds, probeUrl) =>
      sendCommand(client, { DocumentName, InstanceIds, TimeoutSeconds: 30, Parameters: { probeUrl: [probeUrl] } }),
  };
}

export interface Preparer {
  prepare(hostIds: string[], tools: string[]): Promise<string>;
  results(commandId: string): Promise<CommandResult[]>;
}

/** With the user's own credentials: no role of the stack may install anything. */
export function ssmPreparer(settings: AwsSettings, DocumentName: string): Preparer {
  const client = new SSMClient({ ...clientConfig({ maxAttempts: 6 }), ...settings });
  return {
    prepare: (InstanceIds, tools) =>
      sendCommand(client, { DocumentName, InstanceIds, TimeoutSeconds: 60, Parameters: { tools: [tools.join(',')] } }),
    results: (commandId) => commandResults(client, commandId),
  };
}
