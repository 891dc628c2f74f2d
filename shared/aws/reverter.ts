import { SSMClient } from '@aws-sdk/client-ssm';
import type { Reverter } from '../ports/commands.ts';
import { clientConfig } from './client.ts';
import { sendCommand } from './send-command.ts';

/** A host that is cut off or rebooting still gets its revert when it returns. */
const DELIVERY_SECONDS = 3600;

export function ssmReverter(document: string): Reverter {
  // Unlike an inject, a revert is safe to send twice.
  const client = new SSMClient(clientConfig());
  return {
    revert: ({ runId, step, hostIds, force }) =>
      sendCommand(client, {
        DocumentName: document,
        InstanceIds: hostIds,
        Comment: `${runId} step ${step}`,
        TimeoutSeconds: DELIVERY_SECONDS,
        Parameters: { runId: [runId], step: [String(step)], force: [String(force)] },
      }),
  };
}
