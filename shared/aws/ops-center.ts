import {
  CreateOpsItemCommand,
  OpsItemAlreadyExistsException,
  SSMClient,
  UpdateOpsItemCommand,
} from '@aws-sdk/client-ssm';
import type { OpsCenter } from '../ports/ops-center.ts';
import { clientConfig } from './client.ts';

export function ssmOpsCenter(): OpsCenter {
  const client = new SSMClient(clientConfig());
  return {
    async open({ key, title, description, severity }) {
      const command = new CreateOpsItemCommand({
        Source: 'Squall',
        Category: 'Availability',
        Title: title.slice(0, 1024),
        Description: description.slice(0, 2048),
        Severity: String(severity),
        OperationalData: { '/aws/dedup': { Type: 'SearchableString', Value: JSON.stringify({ dedupString: key }) } },
      });
      try {
        return (await client.send(command)).OpsItemId ?? '';
      } catch (error) {
        if (error instanceof OpsItemAlreadyExistsException) return error.OpsItemId ?? '';
        throw error;
      }
    },

    async resolve(OpsItemId) {
      await client.send(new UpdateOpsItemCommand({ OpsItemId, Status: 'Resolved' }));
    },
  };
}
