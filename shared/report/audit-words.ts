import type { AuditRecord } from '../audit/record.ts';
import { pairs } from './words.ts';

const DETAIL_LENGTH = 70;

/** A nested value by what names it: a fault's type, a host's id, a trigger's kind. */
function brief(value: unknown): string | undefined {
  if (Array.isArray(value)) return value.flatMap((item) => brief(item) ?? []).join(',');
  if (typeof value !== 'object') return value === undefined ? undefined : String(value);
  const { type, id, kind } = (value ?? {}) as Record<string, unknown>;
  return brief(type ?? id ?? kind);
}

export function gist(detail: AuditRecord['detail']): string {
  const fields = Object.entries(detail).map(([name, value]) => [name, brief(value)] as const);
  const text = pairs(Object.fromEntries(fields.filter(([name, value]) => value && !name.endsWith('Digest'))));
  return text.length > DETAIL_LENGTH ? `${text.slice(0, DETAIL_LENGTH - 1)}…` : text;
}

/** An ARN less its partition and account, which are the same on every line. */
export function shortActor(actor: string): string {
  return actor.replace(/^arn:[^:]*:(?:iam|sts)::\d+:(?:assumed-role\/)?/, '');
}
