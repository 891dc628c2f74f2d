import { CreateTagsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { inBatches } from '../store/batches.ts';
import type { AwsSettings } from './api-client.ts';
import { clientConfig } from './client.ts';

const HOSTS_A_CALL = 200;

export async function tagHosts(settings: AwsSettings, ids: string[], Key: string, Value: string): Promise<void> {
  const client = new EC2Client({ ...clientConfig({ timeoutMs: 15_000 }), ...settings });
  for (const Resources of inBatches(ids, HOSTS_A_CALL)) {
    await client.send(new CreateTagsCommand({ Resources, Tags: [{ Key, Value }] }));
  }
}
