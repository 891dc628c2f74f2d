import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import type { AuditRecord } from './record.ts';

/** Every record, in order of time. */
export const TIME_INDEX = 'audit-by-time';
/** Records that the vault has no copy of yet. */
export const UNSEALED = 'audit-unsealed';

/** Stands for a record in the two partitions above. */
export type Pointer = Pick<AuditRecord, 'format' | 'chain' | 'sequence' | 'at' | 'hash' | 'template' | 'apps'>;

export function pointerTo({ format, chain, sequence, at, hash, template, apps }: AuditRecord): Pointer {
  return { format, chain, sequence, at, hash, template, apps };
}

/** Pads a time or a count, so that it sorts as text. */
export function sortable(value: number): string {
  return String(Math.floor(value)).padStart(15, '0');
}

export function recordKey({ chain, sequence }: Pick<AuditRecord, 'chain' | 'sequence'>): Key {
  return { partition: `audit#${chain}`, sort: sortable(sequence) };
}

export function pointerKey(partition: string, { at, chain, sequence, hash }: Pointer): Key {
  return { partition, sort: `${sortable(at)}#${chain}#${sortable(sequence)}#${hash.slice(0, 16)}` };
}

export async function readChain({ table }: Uses, chain: string): Promise<AuditRecord[]> {
  const items = await table.query<AuditRecord>({ partition: recordKey({ chain, sequence: 0 }).partition });
  return items.map((item) => item.value);
}

export async function readHead({ table }: Uses, chain: string): Promise<AuditRecord | undefined> {
  const { partition } = recordKey({ chain, sequence: 0 });
  return (await table.query<AuditRecord>({ partition, descending: true, limit: 1 }))[0]?.value;
}

export async function indexRecord({ table }: Uses, record: AuditRecord): Promise<void> {
  await table.put(pointerKey(TIME_INDEX, record), pointerTo(record));
}
