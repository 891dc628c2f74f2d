import { EC2Client, type Instance as Ec2Instance, type Filter, paginateDescribeInstances } from '@aws-sdk/client-ec2';
import type { Fleet, Instance } from '../ports/fleet.ts';
import { inBatches } from '../store/batches.ts';
import type { AwsSettings } from './api-client.ts';
import { clientConfig } from './client.ts';

const MOST_FILTER_VALUES = 200;

function toInstance({ InstanceId = '', Placement, PrivateIpAddress, State, Tags = [] }: Ec2Instance): Instance {
  return {
    id: InstanceId,
    zone: Placement?.AvailabilityZone ?? '',
    address: PrivateIpAddress,
    state: State?.Name ?? 'pending',
    tags: Object.fromEntries(Tags.map(({ Key = '', Value = '' }) => [Key, Value])),
  };
}

/** EC2 reads `*` and `?` in a filter's value as wildcards. */
function literal(value: string): string {
  return value.replace(/[*?\\]/g, '\\$&');
}

export function ec2Fleet(settings: AwsSettings = {}): Fleet {
  const client = new EC2Client({ ...clientConfig({ timeoutMs: 15_000 }), ...settings });

  async function describe(requests: Filter[][]): Promise<Instance[]> {
    const found = new Map<string, Instance>();
    for (const Filters of requests) {
      for await (const { Reservations = [] } of paginateDescribeInstances({ client, pageSize: 1000 }, { Filters })) {
        for (const instance of Reservations.flatMap(({ Instances = [] }) => Instances.map(toInstance))) {
          found.set(instance.id, instance);
        }
      }
    }
    return [...found.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  return {
    async running(tags) {
      const wanted = Object.entries(tags);
      if (wanted.some(([, values]) => values.length === 0)) return [];
      // The limit on values is for the whole call, so each key gets a share, and every combination is asked for.
      const share = Math.floor((MOST_FILTER_VALUES - 1) / wanted.length);
      let requests: Filter[][] = [[{ Name: 'instance-state-name', Values: ['running'] }]];
      for (const [key, values] of wanted) {
        const filters = inBatches(values.map(literal), share).map((Values) => ({ Name: `tag:${key}`, Values }));
        requests = requests.flatMap((request) => filters.map((filter) => [...request, filter]));
      }
      return describe(requests);
    },

    // A filter, because one unknown id among `InstanceIds` fails the whole call.
    byId: (ids) =>
      describe(inBatches(ids.map(literal), MOST_FILTER_VALUES).map((Values) => [{ Name: 'instance-id', Values }])),
  };
}
