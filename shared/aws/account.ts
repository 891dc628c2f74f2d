import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { clientConfig, isAwsError } from './client.ts';

/** What decides whether a deployment can work here. A fact that the caller may not read is left out. */
export interface Account {
  region: string;
  bootstrapped?: boolean;
  /** Lambda executions that no function has reserved. */
  concurrency?: number;
}

const BOOTSTRAP_VERSION = '/cdk-bootstrap/hnb659fds/version';

function unlessDenied(error: unknown): undefined {
  if (!isAwsError(error, 'AccessDeniedException')) throw error;
}

export async function describeAccount(): Promise<Account> {
  const [ssm, lambda] = [new SSMClient(clientConfig()), new LambdaClient(clientConfig())];
  const [region, bootstrapped, settings] = await Promise.all([
    ssm.config.region(),
    ssm.send(new GetParameterCommand({ Name: BOOTSTRAP_VERSION })).then(
      () => true,
      (error) => (isAwsError(error, 'ParameterNotFound') ? false : unlessDenied(error)),
    ),
    lambda.send(new GetAccountSettingsCommand()).catch(unlessDenied),
  ]);
  return { region, bootstrapped, concurrency: settings?.AccountLimit?.UnreservedConcurrentExecutions };
}
