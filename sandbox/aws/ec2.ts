import * as z from 'zod';
import type { Host, HostAction, Hosts } from '../hosts/client.ts';
import { arn } from './account.ts';
import { type Operation, operation, operationCall, parseForm, xmlReply } from './protocols.ts';
import { AwsError, matchesWildcard, page, type Service } from './service.ts';

const MAX_FILTER_VALUES = 200;
const INSTANCE_TYPE = 't3.micro';
const STATE_CODES = { running: 16, terminated: 48, stopped: 80 };

const describeSchema = z.strictObject({
  InstanceId: z.array(z.string()).optional(),
  Filter: z.array(z.strictObject({ Name: z.string(), Value: z.array(z.string()) })).default([]),
  MaxResults: z.coerce.number().int().min(5).max(1000).optional(),
  NextToken: z.string().optional(),
});
const tagsSchema = z.strictObject({
  ResourceId: z.array(z.string()).max(1000),
  Tag: z.array(z.strictObject({ Key: z.string().min(1).max(128), Value: z.string().max(256).default('') })),
});

export const instanceArn = (id: string): string => arn('ec2', `instance/${id}`);

export function ec2Service(hosts: Hosts): Service {
  async function named(ids: string[]): Promise<Host[]> {
    const all = await hosts.list();
    return ids.map((id) => {
      const host = all.find((candidate) => candidate.id === id);
      if (!host) throw new AwsError('InvalidInstanceID.NotFound', `The instance ID '${id}' does not exist`);
      return host;
    });
  }

  async function describe({
    InstanceId,
    Filter,
    MaxResults,
    NextToken,
  }: z.infer<typeof describeSchema>): Promise<object> {
    if (InstanceId && MaxResults) {
      throw new AwsError('InvalidParameterCombination', 'The parameter instancesSet cannot be used with maxResults');
    }
    if (Filter.flatMap((filter) => filter.Value).length > MAX_FILTER_VALUES) {
      throw new AwsError('FilterLimitExceeded', `The maximum number of filter values is ${MAX_FILTER_VALUES}`);
    }
    const matching = (InstanceId ? await named(InstanceId) : await hosts.list()).filter((host) =>
      Filter.every(({ Name, Value }) =>
        fieldOf(host, Name).some((actual) => Value.some((pattern) => matchesWildcard(pattern, actual))),
      ),
    );
    // EC2 promises no order, so callers must not find the one that they would like.
    const { items, next } = page(matching.toReversed(), MaxResults ?? 1000, NextToken);
    return { reservationSet: items.map((host) => ({ instancesSet: [instanceOf(host)] })), nextToken: next };
  }

  async function createTags({ ResourceId, Tag }: z.infer<typeof tagsSchema>): Promise<object> {
    const tags = Object.fromEntries(Tag.map(({ Key, Value }) => [Key, Value]));
    await Promise.all((await named(ResourceId)).map((host) => hosts.tag(host.id, tags)));
    return { return: true };
  }

  const changeState = (action: HostAction): Operation =>
    operation(
      z.strictObject({ InstanceId: z.array(z.string()) }),
      async ({ InstanceId }) => {
        const before = await named(InstanceId);
        if (action !== 'terminate' && before.some((host) => host.state === 'terminated')) {
          throw new AwsError('IncorrectInstanceState', 'A terminated instance cannot change state');
        }
        const change = async (host: Host): Promise<object> => ({
          instanceId: host.id,
          previousState: stateOf(host),
          currentState: stateOf(await hosts.act(host.id, action)),
        });
        return { instancesSet: await Promise.all(before.map(change)) };
      },
      ({ InstanceId }) => InstanceId.map(instanceArn),
    );

  const operations = {
    DescribeInstances: operation(describeSchema, describe),
    DescribeVolumes: operation(
      z.strictObject({
        Filter: z.tuple([z.strictObject({ Name: z.literal('attachment.instance-id'), Value: z.array(z.string()) })]),
      }),
      async ({ Filter: [{ Value }] }) => ({
        volumeSet: (await hosts.list()).filter((host) => Value.includes(host.id)).map(rootVolumeOf),
      }),
    ),
    DescribeInstanceTypes: operation(z.strictObject({ InstanceType: z.tuple([z.literal(INSTANCE_TYPE)]) }), () => ({
      instanceTypeSet: [{ instanceType: INSTANCE_TYPE, instanceStorageSupported: false }],
    })),
    CreateTags: operation(tagsSchema, createTags, ({ ResourceId }) => ResourceId.map(instanceArn)),
    StopInstances: changeState('stop'),
    StartInstances: changeState('start'),
    RebootInstances: changeState('reboot'),
    TerminateInstances: changeState('terminate'),
  };
  return {
    parse(request, caller) {
      const { action, input } = parseForm(request.body);
      return operationCall(operations, { action, input, caller }, (output) =>
        xmlReply({ [`${action}Response`]: output }, 200, 'item'),
      );
    },
    refuse: ({ name, message, status }) =>
      xmlReply({ Response: { Errors: { Error: { Code: name, Message: message } } } }, status),
    throttled: new AwsError('RequestLimitExceeded', 'Request limit exceeded', 503),
  };
}

function fieldOf(host: Host, filter: string): string[] {
  const tags = Object.entries(host.tags);
  if (filter.startsWith('tag:')) return tags.filter(([key]) => `tag:${key}` === filter).map(([, value]) => value);
  if (filter === 'tag-key') return Object.keys(host.tags);
  if (filter === 'instance-id') return [host.id];
  if (filter === 'instance-state-name') return [host.state];
  if (filter === 'availability-zone') return [host.zone];
  throw new AwsError('InvalidParameterValue', `The filter '${filter}' is invalid`);
}

function stateOf({ state }: Host): object {
  return { code: STATE_CODES[state], name: state };
}

function rootVolumeOf({ id }: Host): object {
  return { volumeId: id.replace('i-', 'vol-'), encrypted: false, attachmentSet: [{ instanceId: id }] };
}

function instanceOf(host: Host): object {
  return {
    instanceId: host.id,
    instanceState: stateOf(host),
    placement: { availabilityZone: host.zone },
    privateIpAddress: host.state === 'terminated' ? undefined : host.address,
    instanceType: INSTANCE_TYPE,
    rootDeviceType: 'ebs',
    platformDetails: 'Linux/UNIX',
    tagSet: Object.entries(host.tags).map(([key, value]) => ({ key, value })),
  };
}
