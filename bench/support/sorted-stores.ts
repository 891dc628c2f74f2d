import type { Services } from '../../shared/ports/services.ts';
import type { Key, Query, Table } from '../../shared/ports/table.ts';
import { afterPrefix } from '../../shared/store/keys.ts';
import { fromTests } from './from-tests.ts';

const { MemoryTable } = await fromTests('support/memory/stores.ts');
const { countWhile }: { countWhile: (keys: string[], isBefore: (key: string) => boolean) => number } =
  await fromTests('support/memory/clock.ts');

/** The tests' table sorts a partition at every query, which would count as the product's time. This one keeps it sorted. */
export function sortedTable(): Table {
  const table = new MemoryTable();
  const partitions = new Map<string, string[]>();
  function note({ partition, sort }: Key): void {
    const keys = partitions.get(partition) ?? [];
    partitions.set(partition, keys);
    const at = countWhile(keys, (key) => key < sort);
    const stored = table.partitions.get(partition)?.has(sort) ? [sort] : [];
    keys.splice(at, keys[at] === sort ? 1 : 0, ...stored);
  }
  const noting =
    (method: 'put' | 'delete') =>
    (key: Key, ...rest: unknown[]) => {
      const done = table[method](key, ...rest);
      note(key);
      return done;
    };
  return {
    get: (key) => table.get(key),
    put: noting('put'),
    delete: noting('delete'),
    async query({ partition, from = '', to, descending, limit = Infinity }: Query) {
      const keys = partitions.get(partition) ?? [];
      const [start, end] = [countWhile(keys, (key) => key < from), countWhile(keys, (key) => !to || key <= to)];
      const chosen = descending
        ? keys.slice(Math.max(start, end - limit), end).reverse()
        : keys.slice(start, Math.min(end, start + limit));
      return chosen.map((sort) => table.peek({ partition, sort }));
    },
  };
}

/** The tests' bucket looks at every run's objects to list one prefix. This makes it keep its keys sorted, as S3 does. */
export function sortBucket(leases: Services['leases'] & { objects: Map<string, { modifiedAt: number }> }): void {
  const keys: string[] = [];
  const put = leases.put.bind(leases);
  leases.put = (key, ...rest) => {
    const at = countWhile(keys, (other) => other < key);
    if (keys[at] !== key) keys.splice(at, 0, key);
    return put(key, ...rest);
  };
  leases.list = async (prefix) =>
    keys
      .slice(
        countWhile(keys, (key) => key < prefix),
        countWhile(keys, (key) => key < afterPrefix(prefix)),
      )
      .flatMap((key) => {
        const stored = leases.objects.get(key);
        return stored ? [{ key, modifiedAt: stored.modifiedAt }] : [];
      });
}
