import type { Page } from '../shared/api/routes.ts';

const PAGE_SIZE = 100;

type Fetch<T> = (paging: { limit: number; after?: string }) => Promise<Page<T>>;

/** Follows `next` to the end or to `limit`. A filtered page may be empty without being the last. */
export async function* eachItem<T>(fetch: Fetch<T>, limit = Number.POSITIVE_INFINITY): AsyncGenerator<T> {
  let after: string | undefined;
  let left = limit;
  do {
    const page = await fetch({ limit: Math.min(PAGE_SIZE, left), after });
    yield* page.items.slice(0, left);
    left -= page.items.length;
    after = page.next ?? undefined;
  } while (after !== undefined && left > 0);
}

/** At most `limit` items, and whether there were more. */
export async function firstItems<T>(fetch: Fetch<T>, limit = Number.POSITIVE_INFINITY): Promise<[T[], boolean]> {
  const items: T[] = [];
  for await (const item of eachItem(fetch, limit + 1)) items.push(item);
  return [items.slice(0, limit), items.length > limit];
}
