import {
  CloudFormationClient,
  DeleteStackCommand,
  DescribeStacksCommand,
  paginateListStackResources,
} from '@aws-sdk/client-cloudformation';
import type { AwsSettings } from './api-client.ts';
import { clientConfig, isAwsError } from './client.ts';

export interface StackState {
  id: string;
  status: string;
  statusReason: string;
  description: string;
  outputs: Record<string, string>;
}

export interface Stacks {
  /** Only by its id can a deleted stack still be described. */
  describe(nameOrId: string): Promise<StackState | undefined>;
  /** `keep` names logical ids, and is only for a stack whose deletion has failed. */
  startDeleting(id: string, keep?: string[]): Promise<void>;
  /** Why each resource could not be deleted, by logical id. */
  undeleted(id: string): Promise<Record<string, string>>;
}

export function cloudFormationStacks(settings: AwsSettings): Stacks {
  const client = new CloudFormationClient({ ...clientConfig(), ...settings });
  return {
    async describe(StackName) {
      try {
        const stack = (await client.send(new DescribeStacksCommand({ StackName }))).Stacks?.[0];
        return (
          stack && {
            id: stack.StackId ?? StackName,
            status: stack.StackStatus ?? '',
            statusReason: stack.StackStatusReason ?? '',
            description: stack.Description ?? '',
            outputs: Object.fromEntries((stack.Outputs ?? []).map((output) => [output.OutputKey, output.OutputValue])),
          }
        );
      } catch (error) {
        if (isAwsError(error, 'ValidationError') && /does not exist/.test((error as Error).message)) return undefined;
        throw error;
      }
    },

    async startDeleting(StackName, RetainResources) {
      await client.send(new DeleteStackCommand({ StackName, RetainResources }));
    },

    async undeleted(StackName) {
      const reasons: Record<string, string> = {};
      for await (const { StackResourceSummaries = [] } of paginateListStackResources({ client }, { StackName })) {
        for (const { LogicalResourceId = '', ResourceStatus, ResourceStatusReason = '' } of StackResourceSummaries) {
          if (ResourceStatus === 'DELETE_FAILED') reasons[LogicalResourceId] = ResourceStatusReason;
        }
      }
      return reasons;
    },
  };
}
