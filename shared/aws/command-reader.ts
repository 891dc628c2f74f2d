import {
  type CommandInvocation,
  GetDocumentCommand,
  paginateDescribeInstanceInformation,
  paginateListCommandInvocations,
  SSMClient,
} from '@aws-sdk/client-ssm';
import { type CommandReader, type CommandResult, ThrottledError } from '../ports/commands.ts';
import { inBatches } from '../store/batches.ts';
import { clientConfig, isAwsError } from './client.ts';
import { type HostFiles, LATEST_VERSION, type Release } from './release.ts';

export interface Deployed {
  injectDocument: string;
  observeDocument: string;
  agentSha256: string;
  files: HostFiles;
}

const PAGE_SIZE = 50;
const OPEN_STATUSES = ['Pending', 'InProgress', 'Delayed', 'Cancelling'];

function toResult({ InstanceId = '', Status, StatusDetails, CommandPlugins }: CommandInvocation): CommandResult {
  const ended = Status === 'Success' ? 'succeeded' : 'failed';
  return {
    hostId: InstanceId,
    state: OPEN_STATUSES.includes(Status ?? 'Pending') ? 'pending' : ended,
    // AWS writes these both with and without spaces.
    detail: (StatusDetails ?? Status ?? '').replaceAll(' ', ''),
    output: CommandPlugins?.[0]?.Output ?? '',
  };
}

export async function commandResults(client: SSMClient, CommandId: string): Promise<CommandResult[]> {
  const results: CommandResult[] = [];
  const pages = paginateListCommandInvocations({ client, pageSize: PAGE_SIZE }, { CommandId, Details: true });
  try {
    for await (const page of pages) results.push(...(page.CommandInvocations ?? []).map(toResult));
  } catch (error) {
    // A command that was sent a moment ago may not be known yet.
    if (!isAwsError(error, 'InvalidCommandId')) throw error;
  }
  return results;
}

function rethrow(cause: unknown): never {
  throw isAwsError(cause, 'ThrottlingException') ? new ThrottledError('SSM is throttled', { cause }) : cause;
}

export function ssmCommandReader(deployed: Deployed): CommandReader {
  const client = new SSMClient(clientConfig({ maxAttempts: 6 }));
  const paging = { client, pageSize: PAGE_SIZE };

  async function documentVersion(Name: string): Promise<string> {
    const latest = new GetDocumentCommand({ Name, DocumentVersion: LATEST_VERSION });
    const { Content, DocumentVersion } = await client.send(latest).catch(rethrow);
    if (!DocumentVersion || !Content?.includes(deployed.agentSha256)) {
      throw new Error(`The document ${Name} is for another agent than this function. Is the stack being updated?`);
    }
    return DocumentVersion;
  }

  async function onlineAmong(hostIds: string[]): Promise<string[]> {
    const online = new Set<string | undefined>();
    for (const Values of inBatches(hostIds, PAGE_SIZE)) {
      const Filters = [{ Key: 'InstanceIds', Values }];
      for await (const page of paginateDescribeInstanceInformation(paging, { Filters })) {
        for (const host of page.InstanceInformationList ?? []) {
          if (host.PingStatus === 'Online') online.add(host.InstanceId);
        }
      }
    }
    return hostIds.filter((id) => online.has(id));
  }

  return {
    results: (commandId) => commandResults(client, commandId),

    online: (hostIds) => onlineAmong(hostIds).catch(rethrow),

    async currentRelease() {
      const [inject, observe] = await Promise.all([
        documentVersion(deployed.injectDocument),
        documentVersion(deployed.observeDocument),
      ]);
      const { agentSha256, files } = deployed;
      return JSON.stringify({ agentSha256, versions: { inject, observe }, files } satisfies Release);
    },
  };
}
