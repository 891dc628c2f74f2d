import { stringify } from 'csv-stringify/sync';
import type { AuditRecord } from '../../shared/audit/record.ts';
import { render, toJson } from '../output.ts';

export interface ExportFormat {
  head: string;
  line(record: AuditRecord): string;
}

const COLUMNS: Record<string, (record: AuditRecord) => string> = {
  time: ({ at }) => new Date(at).toISOString(),
  chain: ({ chain }) => chain,
  sequence: ({ sequence }) => String(sequence),
  key: ({ key }) => key,
  action: ({ action }) => action,
  actor: ({ actor }) => actor,
  template: ({ template }) => template ?? '',
  apps: ({ apps }) => apps.join(' '),
  detail: ({ detail }) => toJson(detail),
  previous_hash: ({ previousHash }) => previousHash,
  hash: ({ hash }) => hash,
};

function csvRow(cells: string[]): string {
  return stringify([cells.map((cell) => render(cell, false))], { escape_formulas: true, quoted: true });
}

export const exportFormats = {
  jsonl: { head: '', line: (record) => `${toJson(record)}\n` },
  csv: {
    head: `${Object.keys(COLUMNS).join(',')}\n`,
    line: (record) => csvRow(Object.values(COLUMNS).map((cell) => cell(record))),
  },
} satisfies Record<string, ExportFormat>;
