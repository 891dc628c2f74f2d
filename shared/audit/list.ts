import type { Calls, Page } from '../api/routes.ts';
import type { Uses } from '../ports/services.ts';
import { mapAtOnce } from '../store/batches.ts';
import type { AuditRecord } from './record.ts';
import { type Pointer, pointerKey, readChain, recordKey, sortable, TIME_INDEX } from './store.ts';

export type AuditFilter = Calls['listAudit']['input'] & { limit: number };

const INDEX_PAGE = 2000;
/** A rare app in a long audit gives short pages, not a request that times out. */
const MOST_INDEX_PAGES = 20;
/** Lambda's reply may have 6 MB, and a record that lists a thousand targets is large. */
const MOST_PAGE_BYTES = 2_000_000;

function positionOf(pointer: Pointer): string {
  return pointerKey(TIME_INDEX, pointer).sort;
}

function matches(pointer: Pointer, { template, app, from = 0, to = Infinity, order, after }: AuditFilter): boolean {
  if (after !== undefined && (order === 'newest' ? positionOf(pointer) >= after : positionOf(pointer) <= after))
    return false;
  if (template !== undefined && pointer.template !== template) return false;
  return (app === undefined || pointer.apps.includes(app)) && pointer.at >= from && pointer.at < to;
}

async function searchIndex({ table }: Uses, filter: AuditFilter): Promise<Page<Pointer>> {
  const descending = filter.order === 'newest';
  const earliest = sortable(filter.from ?? 0);
  const latest = filter.to === undefined ? '~' : sortable(filter.to);
  const isFiltered = filter.template !== undefined || filter.app !== undefined;
  const limit = isFiltered ? INDEX_PAGE : filter.limit + 2;
  const items: Pointer[] = [];
  let after = filter.after;
  for (let page = 0; page < MOST_INDEX_PAGES; page++) {
    const [from, to] = descending ? [earliest, after ?? latest] : [after ?? earliest, latest];
    const read = from > to ? [] : await table.query<Pointer>({ partition: TIME_INDEX, from, to, descending, limit });
    items.push(...read.map((item) => item.value).filter((pointer) => matches(pointer, { ...filter, after })));
    if (read.length < limit) return { items, next: null };
    after = read.at(-1)?.key.sort;
    if (items.length > filter.limit) break;
  }
  return { items, next: after ?? null };
}

function firstPage(records: AuditRecord[], limit: number, next: string | null): Page<AuditRecord> {
  const items: AuditRecord[] = [];
  let bytes = 0;
  for (const record of records) {
    const last = items.at(-1);
    if (last && (items.length === limit || bytes > MOST_PAGE_BYTES)) return { items, next: positionOf(last) };
    items.push(record);
    bytes += Buffer.byteLength(JSON.stringify(record));
  }
  return { items, next };
}

export async function listAudit(s: Uses, filter: AuditFilter): Promise<Page<AuditRecord>> {
  if (filter.run !== undefined) {
    const records = (await readChain(s, `run:${filter.run}`)).filter((record) => matches(record, filter));
    return firstPage(filter.order === 'newest' ? records.reverse() : records, filter.limit, null);
  }
  const found = await searchIndex(s, filter);
  const wanted = found.items.slice(0, filter.limit);
  const stored = await mapAtOnce(wanted, (pointer) => s.table.get<AuditRecord>(recordKey(pointer)));
  const last = wanted.at(-1);
  const next = last && found.items.length > wanted.length ? positionOf(last) : found.next;
  return firstPage(
    stored.flatMap((item) => item?.value ?? []),
    filter.limit,
    next,
  );
}
