import {
  DescribeInstancesCommand,
  DescribeInstanceTypesCommand,
  DescribeVolumesCommand,
  EC2Client,
  RebootInstancesCommand,
  StopInstancesCommand,
} from '@aws-sdk/client-ec2';
import { DescribeKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import type { Disruptor } from '../ports/instances.ts';
import { clientConfig, isAwsError } from './client.ts';

/** `volumeKeys` are the customer keys with which the stack lets Squall start instances. */
export function ec2Disruptor(volumeKeys: string[]): Disruptor {
  const reader = new EC2Client(clientConfig());
  // A second attempt could reboot twice, or land after the undo.
  const actor = new EC2Client(clientConfig({ maxAttempts: 1, timeoutMs: 10_000 }));
  const kms = new KMSClient(clientConfig());

  async function isUsable(KeyId: string): Promise<boolean> {
    try {
      const { KeyMetadata: key } = await kms.send(new DescribeKeyCommand({ KeyId }));
      return key?.KeyState === 'Enabled' && (key.KeyManager === 'AWS' || volumeKeys.includes(KeyId));
    } catch (error) {
      if (isAwsError(error, 'AccessDeniedException', 'NotFoundException')) return false;
      throw error;
    }
  }

  return {
    async facts(id) {
      const [{ Reservations }, { Volumes = [] }] = await Promise.all([
        reader.send(new DescribeInstancesCommand({ InstanceIds: [id] })),
        reader.send(new DescribeVolumesCommand({ Filters: [{ Name: 'attachment.instance-id', Values: [id] }] })),
      ]);
      const instance = Reservations?.[0]?.Instances?.[0];
      if (!instance?.InstanceType) throw new Error(`EC2 does not describe ${id}`);
      const { InstanceTypes } = await reader.send(
        new DescribeInstanceTypesCommand({ InstanceTypes: [instance.InstanceType] }),
      );
      const keys = [...new Set(Volumes.flatMap(({ KmsKeyId }) => KmsKeyId ?? []))];
      const usable = await Promise.all(keys.map(isUsable));
      return {
        instanceStore: instance.RootDeviceType !== 'ebs' || InstanceTypes?.[0]?.InstanceStorageSupported !== false,
        spot: instance.InstanceLifecycle === 'spot',
        unusableKeys: keys.filter((_, at) => !usable[at]),
        passingPublicAddress: (instance.NetworkInterfaces ?? []).some(
          ({ Association }) => Association?.IpOwnerId === 'amazon',
        ),
      };
    },

    async stop(id) {
      await actor.send(new StopInstancesCommand({ InstanceIds: [id] }));
    },

    async reboot(id) {
      await actor.send(new RebootInstancesCommand({ InstanceIds: [id] }));
    },
  };
}
