import { ApiFailure, type Call } from '../shared/aws/api-client.ts';
import { findDeployment } from '../shared/aws/find-deployment.ts';
import { awsSettings, sandboxDown, stackName } from './aws-settings.ts';
import { CliError, messageOf } from './errors.ts';

export interface Connection {
  call: Call;
  region: string;
  /** The stack's outputs, such as `KillFunctionName`. */
  outputs: Record<string, string>;
}

const SIGN_IN = 'Sign in (`aws sso login`) or set AWS_PROFILE. To try Squall without AWS, run `squall sandbox up`.';

/** Says what an SDK error means for the user, and what to do. */
export function explainAwsError(error: unknown, sandbox = process.env.SQUALL_SANDBOX): unknown {
  if (!(error instanceof Error) || error instanceof CliError || error instanceof ApiFailure) return error;
  const explain = (code: string, message: string, remedy: string): CliError =>
    new CliError(code, message, { remedy, cause: error });
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (/Region is missing/.test(error.message)) {
    return explain(
      'no-region',
      'No AWS region is set.',
      'Set AWS_REGION or AWS_PROFILE, or SQUALL_SANDBOX for a sandbox.',
    );
  }
  if (/(Credentials|Token)ProviderError/.test(error.name)) {
    return explain('no-credentials', `No AWS credentials: ${error.message}`, SIGN_IN);
  }
  if (/ExpiredToken|InvalidClientTokenId|SignatureDoesNotMatch|UnrecognizedClient/.test(error.name)) {
    return explain('bad-credentials', `AWS refused your credentials: ${error.message}`, SIGN_IN);
  }
  if (error.name === 'UnauthorizedOperation') {
    return explain(
      'access-denied',
      error.message,
      'Use a role that may call ec2:DescribeInstances and ec2:CreateTags.',
    );
  }
  if (/AccessDenied/.test(error.name)) {
    return new CliError('access-denied', error.message, { cause: error });
  }
  if (syscall || code?.startsWith('E') || error.name === 'TimeoutError') {
    if (sandbox) return sandboxDown(sandbox);
    const message = `AWS did not answer: ${error.message || code}`;
    return explain('no-answer', message, 'Check the network, AWS_REGION and AWS_ENDPOINT_URL.');
  }
  return new CliError('aws-error', `AWS: ${messageOf(error)}`, { cause: error });
}

/** Finds the deployment: the sandbox in the given folder, or else the stack of the ordinary AWS profile. */
export async function connect(sandbox = process.env.SQUALL_SANDBOX): Promise<Connection> {
  try {
    const deployment = await findDeployment(awsSettings(sandbox), stackName());
    const { region } = deployment;
    const outputs = await deployment.outputs();
    if (!outputs.ApiUrl) {
      throw new CliError('no-deployment', `Squall is not deployed in ${region}: no stack ${stackName()} with an API.`, {
        remedy: 'Run `squall deploy`, or check AWS_PROFILE, AWS_REGION and SQUALL_STACK.',
      });
    }
    return { call: deployment.api(outputs.ApiUrl), region, outputs };
  } catch (error) {
    throw explainAwsError(error, sandbox);
  }
}
