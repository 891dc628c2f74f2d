import { sortable } from '../audit/store.ts';
import type { Key } from '../ports/table.ts';
import type { DeploymentRef } from '../template/template.ts';
import type { StoredTemplate } from './stored-template.ts';

/** Warnings about expiry, by the time that they are due. */
export const REMINDERS = 'template-reminders';
const WARN_BEFORE_MS = 7 * 86_400_000;

/** Only a hint of where to look: the template itself always decides. */
export interface IndexEntry {
  format: 1;
  templateId: string;
}

export function deployIndex({ source, application }: DeploymentRef): string {
  return `templates-on-deploy#${source}#${application}`;
}

export function alarmIndex(alarm: string): string {
  return `templates-on-alarm#${alarm}`;
}

export function indexKeys({ id, spec, expiresAt, deleted }: StoredTemplate): Key[] {
  if (deleted) return [];
  return [
    ...spec.triggers.map((trigger) => ({
      partition: trigger.on === 'deploy' ? deployIndex(trigger) : alarmIndex(trigger.alarm),
      sort: id,
    })),
    ...[expiresAt - WARN_BEFORE_MS, expiresAt].map((at) => ({ partition: REMINDERS, sort: `${sortable(at)}#${id}` })),
  ];
}
