import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { SSMClient } from '@aws-sdk/client-ssm';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { AgentLauncher } from '../ports/commands.ts';
import { clientConfig, s3ClientConfig } from './client.ts';
import type { Release } from './release.ts';
import { sendCommand } from './send-command.ts';

export interface LauncherSettings {
  mode: keyof Release['versions'];
  document: string;
  /** Holds the agent and the hosts' runtimes. */
  bucket: string;
}

const DELIVERY_SECONDS = 60;
const DOWNLOAD_LINK_SECONDS = 900;

export function ssmLauncher({ mode, document, bucket }: LauncherSettings): AgentLauncher {
  // SendCommand has no idempotency token, so a retry would be a second command.
  const ssm = new SSMClient(clientConfig({ maxAttempts: 1, timeoutMs: 10_000 }));
  const s3 = new S3Client(s3ClientConfig());
  const link = async (Key: string): Promise<string[]> => [
    await getSignedUrl(s3, new GetObjectCommand({ Bucket: bucket, Key }), { expiresIn: DOWNLOAD_LINK_SECONDS }),
  ];

  return {
    async launch(plan, release) {
      const { versions, files }: Release = JSON.parse(release);
      return sendCommand(ssm, {
        DocumentName: document,
        DocumentVersion: versions[mode],
        InstanceIds: Object.keys(plan.hosts),
        Comment: `${plan.runId} step ${plan.step}`,
        TimeoutSeconds: DELIVERY_SECONDS,
        Parameters: {
          plan: [Buffer.from(JSON.stringify(plan)).toString('base64')],
          agentUrl: await link(files.agent),
          runtimeX64Url: await link(files.runtimeX64),
          runtimeArm64Url: await link(files.runtimeArm64),
        },
      });
    },
  };
}
