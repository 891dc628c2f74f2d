import { SSMClient } from '@aws-sdk/client-ssm';
import { parseListeners } from '../hosts/listeners.ts';
import type { CommandReader } from '../ports/commands.ts';
import type { ListenerReader } from '../ports/instances.ts';
import { clientConfig } from './client.ts';
import { queryHost } from './query-host.ts';

export function ssmListenerReader(document: string, commands: CommandReader): ListenerReader {
  const ssm = new SSMClient(clientConfig());
  return { readListeners: async (id) => parseListeners(await queryHost(ssm, commands, document, id)) };
}
