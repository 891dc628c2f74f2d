import { appendAudit } from '../audit/append.ts';
import type { Uses } from '../ports/services.ts';
import type { Run, StepRecord } from './run.ts';
import { appsOf } from './summary.ts';

interface RunEntry {
  action: string;
  /** Tells apart entries of one action, such as each step's. */
  part?: string | number;
  actor?: string;
  detail: Record<string, unknown>;
}

export function auditRun(s: Uses, run: Run, { action, part, actor = 'squall', detail }: RunEntry): Promise<void> {
  const key = part === undefined ? action : `${action}:${part}`;
  return appendAudit(s, {
    chain: `run:${run.id}`,
    key,
    action,
    actor,
    template: run.spec.id,
    apps: appsOf(run),
    detail,
  });
}

export function auditTrigger(s: Uses, run: Run): Promise<void> {
  const detail = { trigger: run.trigger, templateVersion: run.templateVersion };
  return auditRun(s, run, { action: 'triggered', actor: run.trigger.by, detail });
}

/** With each host's proof, since Run Command forgets after 30 days and `history-limit` trims the run itself. */
export function auditRevert(s: Uses, run: Run, { index, hosts, reverts }: StepRecord): Promise<void> {
  const proofs = Object.entries(hosts).map(([id, { effects, ended, cleanup }]) => ({
    id,
    effects: effects ?? [],
    exposureMs: ended?.exposureMs ?? null,
    cleanup: cleanup ?? null,
  }));
  const detail = { step: index, hosts: proofs, commands: reverts.map(({ commandId }) => commandId) };
  return auditRun(s, run, { action: 'reverted', part: index, detail });
}
