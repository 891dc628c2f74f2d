import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { Calls } from '../api/routes.ts';
import type { AwsSettings } from './api-client.ts';
import { clientConfig } from './client.ts';

/** Pulls the kill switch without the API. */
export async function invokeKill(
  settings: AwsSettings,
  functionName: string,
  input: Calls['kill']['input'],
): Promise<Calls['kill']['output']> {
  const client = new LambdaClient({ ...clientConfig({ timeoutMs: 120_000 }), ...settings });
  const reply = await client.send(new InvokeCommand({ FunctionName: functionName, Payload: JSON.stringify(input) }));
  const payload = JSON.parse(reply.Payload?.transformToString() || 'null');
  if (reply.FunctionError) throw new Error(`The kill function failed: ${payload?.errorMessage ?? reply.FunctionError}`);
  return payload;
}
