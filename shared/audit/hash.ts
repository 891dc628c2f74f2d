import { createHash } from 'node:crypto';
import type { AuditRecord } from './record.ts';

export const FIRST_PREVIOUS_HASH = '0'.repeat(64);

function sortKeys(_key: string, value: unknown): unknown {
  if (value === null || typeof value !== 'object' || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The SHA-256 of a value's JSON, whatever the order of its keys. */
export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value, sortKeys)).digest('hex');
}

/** Covers every field but `hash` itself. */
export function hashOf(record: Omit<AuditRecord, 'hash'>): string {
  return digestOf({ ...record, hash: undefined });
}
