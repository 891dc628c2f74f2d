import { EC2Client, RunInstancesCommand } from '@aws-sdk/client-ec2';

/** Gives each host an instance in an emulator. That chooses ids and addresses, so the result swaps them for the hosts' own. */
export async function launchInstances(aws, hosts) {
  const pairs = [];
  for (const { id, address, zone, tags } of hosts) {
    const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
    const { Instances } = await new EC2Client(aws).send(
      new RunInstancesCommand({
        ImageId: 'ami-12c6146b',
        InstanceType: 't3.micro',
        MinCount: 1,
        MaxCount: 1,
        Placement: { AvailabilityZone: zone },
        TagSpecifications: [{ ResourceType: 'instance', Tags }],
      }),
    );
    pairs.push([id, Instances[0].InstanceId], [`>${address}<`, `>${Instances[0].PrivateIpAddress}<`]);
  }
  return {
    toEmulator: (text) => pairs.reduce((done, [ours, theirs]) => done.replaceAll(ours, theirs), text),
    fromEmulator: (text) => pairs.reduce((done, [ours, theirs]) => done.replaceAll(theirs, ours), text),
  };
}
