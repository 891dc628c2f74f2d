import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { type AwsSettings, apiClient, type Call } from './api-client.ts';
import { clientConfig } from './client.ts';

export interface Deployment {
  region: string;
  /** The stack's outputs. Empty when the stack does not exist. */
  outputs(): Promise<Record<string, string>>;
  api(url: string): Call;
}

export async function findDeployment(settings: AwsSettings, stack: string): Promise<Deployment> {
  const client = new CloudFormationClient({ ...clientConfig(), ...settings });
  const region = await client.config.region();
  return {
    region,
    api: (url) => apiClient(url, { region, credentials: client.config.credentials }),
    async outputs() {
      try {
        const { Stacks } = await client.send(new DescribeStacksCommand({ StackName: stack }));
        return Object.fromEntries((Stacks?.[0]?.Outputs ?? []).map((output) => [output.OutputKey, output.OutputValue]));
      } catch (error) {
        if (error instanceof Error && error.name === 'ValidationError' && /does not exist/.test(error.message))
          return {};
        throw error;
      }
    },
  };
}
