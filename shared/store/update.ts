import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';

const MOST_ATTEMPTS = 60;
const BRIEF_PAUSES = { firstMs: 5, mostMs: 400 };

/**
 * Compare-and-swap until it holds. `change` may run many times, and returns undefined to write nothing.
 * Gives the value that is stored afterwards.
 */
export async function update<T>(
  { table, clock, random }: Uses,
  key: Key,
  change: (stored: T | undefined) => T | undefined,
  { firstMs, mostMs } = BRIEF_PAUSES,
): Promise<T | undefined> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const stored = await table.get<T>(key);
    const changed = change(stored?.value);
    if (changed === undefined) return stored?.value;
    if (await table.put(key, changed, { expect: stored?.revision ?? null })) return changed;
    await clock.sleep(random.fraction() * Math.min(mostMs, firstMs * 2 ** attempt));
  }
  throw new Error(`Gave up writing ${key.partition}/${key.sort}: other writers kept changing it`);
}
