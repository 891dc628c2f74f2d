import type { TemplateSource } from '../api/routes.ts';
import type { AuditEntry } from '../audit/record.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import type { Template } from '../template/template.ts';

export const TEMPLATES = 'templates';

/** Who did something, as AWS verified it, and when. */
export interface Stamp {
  by: string;
  at: number;
}

/** What keeps a template from running, and the command that mends it. */
export interface Blocker {
  code: string;
  reason: string;
  remedy: string;
}

export interface TemplateState {
  id: string;
  version: number;
  spec: Template;
  created: Stamp;
  edited: Stamp;
  /** The latest edit to what the template does. The approval and the clean run are of this version or a later one. */
  authored: Stamp & { version: number };
  approval?: Stamp & { version: number };
  cleanRun?: { id: string; at: number };
  paused?: Stamp & { reason?: string };
  expiresAt: number;
}

export interface StoredTemplate extends TemplateState {
  format: 1;
  sourceDigest: string;
  /** Of the policy under which `spec` was parsed. */
  policyDigest: string;
  /** When the schedule's times last changed. A rate counts from here. */
  scheduledAt: number;
  /** A deleted template stays, so that its versions and its audit chain go on if the id is used again. */
  deleted?: Stamp;
  changeCount: number;
  /** What the latest change has yet to bring about. It is written with the change, so that a crash loses nothing. */
  unfinished?: { audit: AuditEntry; schedule: boolean; staleIndexKeys: Key[] };
}

export interface TemplateView extends TemplateState {
  blockers: Blocker[];
  /** The next time that the schedule is due, whether or not something blocks it. */
  nextAt: number | null;
}

export interface TemplateVersion {
  version: number;
  edited: Stamp;
  spec: Template;
  source: TemplateSource;
}

export function templateKey(id: string): Key {
  return { partition: TEMPLATES, sort: id };
}

export async function readTemplate({ table }: Uses, id: string): Promise<StoredTemplate | undefined> {
  const stored = (await table.get<StoredTemplate>(templateKey(id)))?.value;
  return stored?.deleted ? undefined : stored;
}
