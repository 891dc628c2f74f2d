import type { Uses } from '../ports/services.ts';
import type { Item } from '../ports/table.ts';
import { mapAtOnce } from '../store/batches.ts';
import type { AuditRecord } from './record.ts';
import { indexRecord, type Pointer, pointerKey, recordKey, sortable, UNSEALED } from './store.ts';

/** One empty object for each UTC day that has seals, so that verification need not take the table's word for it. */
export const SEALED_DAYS = 'days/';
/** No writer lives this long, and no working sweeper is this far behind. */
export const SEAL_WITHIN_MS = 20 * 60_000;

const BATCH = 1000;
const BUDGET_MS = 20_000;

type Attach = (record: AuditRecord) => Promise<void>;

export function dayOf(at: number): string {
  return new Date(at).toISOString().slice(0, 10);
}

export function sealPrefix(day: string): string {
  return `seals/${day}/`;
}

async function writeSeals(s: Uses<'vault'>, records: AuditRecord[]): Promise<void> {
  for (const [day, ofDay] of Map.groupBy(records, (record) => dayOf(record.at))) {
    const lines = ofDay.map((record) => `${JSON.stringify(record)}\n`).join('');
    await s.vault.put(SEALED_DAYS + day, '');
    await s.vault.put(`${sealPrefix(day)}${sortable(s.clock.now())}-${s.random.id()}.jsonl`, lines);
  }
}

async function sealBatch(s: Uses<'vault'>, notes: Item<Pointer>[], attach: Attach): Promise<void> {
  const found = await mapAtOnce(notes, async (note) => {
    const stored = (await s.table.get<AuditRecord>(recordKey(note.value)))?.value;
    // A note whose place another record took is from a writer that lost a race.
    return { note, record: stored?.hash === note.value.hash ? stored : undefined, isTaken: stored !== undefined };
  });
  const records = found.flatMap(({ record }) => record ?? []);
  await mapAtOnce(records, (record) => indexRecord(s, record));
  await writeSeals(s, records);
  await mapAtOnce(found, async ({ note, record, isTaken }) => {
    const isOld = s.clock.now() - note.value.at > SEAL_WITHIN_MS;
    try {
      if (record) await attach(record);
    } catch (error) {
      s.log.error('Could not copy what an audit record refers to', { chain: note.value.chain, error: String(error) });
      // Tried again by the next sweeps, but not for ever: such notes would fill every batch.
      if (!isOld) return;
    }
    if (isTaken || isOld) await s.table.delete(note.key);
  });
}

/** Copies new records, whole, to the vault: one object for a sweep's worth. Sealing one twice does no harm. */
export async function sealAudit(s: Uses<'vault'>, attach: Attach): Promise<void> {
  const deadline = s.clock.now() + BUDGET_MS;
  let from: string | undefined;
  do {
    const notes = await s.table.query<Pointer>({ partition: UNSEALED, from, limit: BATCH });
    await sealBatch(s, notes, attach);
    from = notes.length === BATCH ? `${notes.at(-1)?.key.sort} ` : undefined;
  } while (from && s.clock.now() < deadline);
}

/** Seals these records now, if no sweep has yet. */
export async function sealRecords(s: Uses<'vault'>, records: AuditRecord[], attach: Attach): Promise<void> {
  const notes = await mapAtOnce(records, (record) => s.table.get<Pointer>(pointerKey(UNSEALED, record)));
  await sealBatch(
    s,
    notes.flatMap((note) => note ?? []),
    attach,
  );
}
