import { EC2Client, StartInstancesCommand } from '@aws-sdk/client-ec2';
import { SSMClient } from '@aws-sdk/client-ssm';
import type { CommandReader } from '../ports/commands.ts';
import type { Restorer } from '../ports/instances.ts';
import { clientConfig } from './client.ts';
import { queryHost } from './query-host.ts';

export function ec2Restorer(bootIdDocument: string, commands: CommandReader): Restorer {
  const ec2 = new EC2Client(clientConfig({ timeoutMs: 15_000 }));
  const ssm = new SSMClient(clientConfig());
  return {
    async start(id) {
      await ec2.send(new StartInstancesCommand({ InstanceIds: [id] }));
    },

    async bootId(id) {
      return /^[0-9a-f-]{36}/.exec(await queryHost(ssm, commands, bootIdDocument, id))?.[0];
    },
  };
}
