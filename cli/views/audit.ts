import type { AuditRecord } from '../../shared/audit/record.ts';
import { gist, shortActor } from '../../shared/report/audit-words.ts';
import { dateTime } from '../../shared/report/words.ts';
import { style } from '../output.ts';
import { table } from '../table.ts';

export function auditLines(records: AuditRecord[]): string[] {
  const rows = records.map(({ at, chain, action, actor, detail }) => [
    dateTime(at),
    chain,
    action,
    shortActor(actor),
    style.dim(gist(detail)),
  ]);
  return rows.length > 0 ? table(['time', 'chain', 'action', 'actor', 'detail'], rows) : ['No audit records.'];
}
