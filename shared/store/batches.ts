import pLimit from 'p-limit';

const CALLS_AT_ONCE = 25;

export function inBatches<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Waits for every call before it throws, so that none is still under way when the caller cleans up. */
export async function mapAtOnce<T, R>(items: T[], call: (item: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(CALLS_AT_ONCE);
  const settled = await Promise.allSettled(items.map((item) => limit(call, item)));
  return settled.map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
}
