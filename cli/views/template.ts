import type { Blocker, Stamp, TemplateView } from '../../shared/governance/stored-template.ts';
import { shortActor } from '../../shared/report/audit-words.ts';
import { dateTime } from '../../shared/report/words.ts';
import { style } from '../output.ts';
import { columns, table } from '../table.ts';

/** What keeps a template from running unattended, each with its remedy; or else when it next runs. */
export function readinessLines({ blockers, nextAt }: { blockers: Blocker[]; nextAt: number | null }): string[] {
  if (blockers.length === 0) return nextAt === null ? [] : [`  Next due ${dateTime(nextAt)}.`];
  return [
    style.yellow('  It will not run unattended yet:'),
    ...blockers.flatMap(({ reason, remedy }) => [`  - ${reason}`, `    ${style.cyan(remedy)}`]),
  ];
}

function startedBy({ spec }: TemplateView): string {
  const schedule = spec.schedule && `${spec.schedule.cron} (${spec.schedule.timezone})`;
  return [schedule, ...spec.triggers.map(({ on }) => on)].filter(Boolean).join(', ') || 'by hand';
}

export function templateTable(templates: TemplateView[]): string[] {
  const rows = templates.map((template) => [
    template.id,
    String(template.version),
    startedBy(template),
    template.nextAt === null ? '' : dateTime(template.nextAt),
    dateTime(template.expiresAt).slice(0, 10),
    template.blockers.length > 0
      ? style.yellow(template.blockers.map(({ code }) => code).join(', '))
      : style.green('ready'),
  ]);
  return table(['template', 'version', 'starts', 'next due', 'expires', 'state'], rows);
}

function stamp({ at, by }: Stamp): string {
  return `${dateTime(at)} by ${shortActor(by)}`;
}

export function templateLines(template: TemplateView): string[] {
  const { id, version, created, edited, approval, cleanRun, paused, expiresAt } = template;
  const facts = [
    ['Starts', startedBy(template)],
    ['Created', stamp(created)],
    ['Edited', stamp(edited)],
    ['Approved', approval ? `version ${approval.version}, ${stamp(approval)}` : 'no'],
    ['Clean run', cleanRun ? `${cleanRun.id}, ${dateTime(cleanRun.at)}` : 'none'],
    ...(paused ? [['Paused', [stamp(paused), paused.reason].filter(Boolean).join(': ')]] : []),
    ['Expires', dateTime(expiresAt)],
  ];
  return [`${style.bold(id)}, version ${version}`, ...columns(facts, '  '), ...readinessLines(template)];
}
