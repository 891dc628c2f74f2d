import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { digestOf, FIRST_PREVIOUS_HASH, hashOf } from './hash.ts';
import type { AuditEntry, AuditRecord } from './record.ts';
import { indexRecord, pointerKey, pointerTo, readHead, recordKey, UNSEALED } from './store.ts';

const MOST_ATTEMPTS = 100;

function following(head: AuditRecord | undefined, entry: AuditEntry, now: number): AuditRecord {
  const unhashed = {
    ...entry,
    format: 1 as const,
    sequence: (head?.sequence ?? 0) + 1,
    // Writers' clocks differ, and the time index must list a chain in its order.
    at: Math.max(now, head?.at ?? 0),
    previousHash: head?.hash ?? FIRST_PREVIOUS_HASH,
  };
  return { ...unhashed, hash: hashOf(unhashed) };
}

function markerKey({ chain, key }: AuditEntry): Key {
  return { partition: `audit-keys#${chain}`, sort: digestOf(key) };
}

/** Some chains grow for ever, so none is read whole. Whoever would follow a record first leaves a marker of its key. */
async function hasKey({ table }: Uses, head: AuditRecord, entry: AuditEntry): Promise<boolean> {
  if (head.key === entry.key) return true;
  const [marker] = await Promise.all([table.get(markerKey(entry)), table.put(markerKey(head), head.sequence)]);
  return marker !== undefined;
}

/**
 * Adds the entry to its chain, unless the chain has its key already. Writers race for the next sequence number.
 * The note for the sealer goes first, so a record is sealed and indexed even when its writer dies straight after.
 */
export async function appendAudit(s: Uses, entry: AuditEntry): Promise<void> {
  for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
    const head = await readHead(s, entry.chain);
    if (head && (await hasKey(s, head, entry))) return;
    const record = following(head, entry, s.clock.now());
    await s.table.put(pointerKey(UNSEALED, record), pointerTo(record));
    if (await s.table.put(recordKey(record), record, { expect: null })) return indexRecord(s, record);
  }
  throw new Error(`Gave up adding to the audit chain ${entry.chain}: other writers kept extending it`);
}
