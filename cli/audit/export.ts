import type { AuditRecord } from '../../shared/audit/record.ts';
import { counted } from '../../shared/report/words.ts';
import { badInput } from '../errors.ts';
import { writeText } from '../files.ts';
import { emit, isJson } from '../output.ts';
import { exportFormats } from './formats.ts';

export interface ExportOptions {
  format?: keyof typeof exportFormats;
  out?: string;
}

/** Excel reads a file without this mark in the local code page. */
const BYTE_ORDER_MARK = '\uFEFF';

export async function exportAudit(records: AsyncIterable<AuditRecord>, { format, out }: ExportOptions): Promise<void> {
  const name = format ?? (out?.toLowerCase().endsWith('.csv') ? 'csv' : 'jsonl');
  const { head, line } = exportFormats[name];
  if (out === undefined && !isJson()) {
    let pending = head;
    for await (const record of records) {
      if (!process.stdout.writable) return;
      process.stdout.write(pending + line(record));
      pending = '';
    }
    process.stdout.write(pending);
    return;
  }
  if (out === undefined && format)
    throw badInput('--json and --format both want stdout.', 'Drop one, or add --out FILE.');
  // Nothing is written until every page has come, so a failed export never passes for a whole one.
  const all: AuditRecord[] = [];
  for await (const record of records) all.push(record);
  if (out !== undefined) writeText(out, (name === 'csv' ? BYTE_ORDER_MARK : '') + head + all.map(line).join(''));
  emit(
    out === undefined ? all : { file: out, records: all.length },
    () => `Wrote ${counted(all.length, 'record')} to ${out}.`,
  );
}
