import type { Page } from '../api/routes.ts';
import type { Uses } from '../ports/services.ts';
import type { Item, Query } from '../ports/table.ts';

/** One page in rising order. `after` is the `next` of the page before. */
export async function readPage<T>(
  { table }: Uses,
  { after, limit, ...range }: Omit<Query, 'descending'> & { limit: number; after?: string },
): Promise<Page<Item<T>>> {
  const read = await table.query<T>({ ...range, from: after ?? range.from, limit: limit + 2 });
  const rest = read.filter(({ key }) => key.sort !== after);
  const items = rest.slice(0, limit);
  return { items, next: rest.length > limit ? (items.at(-1)?.key.sort ?? null) : null };
}
