import type { Policy } from '../policy/policy.ts';
import { refused } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import { maybeSamePerson } from './identity.ts';
import type { Blocker, TemplateState } from './stored-template.ts';
import { reachOf, trespass } from './teams.ts';

export function refusalFor({ code, reason, remedy }: Blocker): Outcome {
  return refused(code, `${reason}. To mend it: ${remedy}`);
}

export function runsUnattended({ spec }: TemplateState): boolean {
  return spec.schedule !== undefined || spec.triggers.length > 0;
}

/** Judged under today's policy, so that changing `approval` to `other` ends the self-approvals. */
export function approvalBlockers({ id, approval, authored }: TemplateState, policy: Policy): Blocker[] {
  const remedy = `squall approve ${id}`;
  if (policy.approval === 'self')
    return approval ? [] : [{ code: 'not-approved', reason: 'It is not approved', remedy }];
  if (approval && !maybeSamePerson(approval.by, authored.by, policy)) return [];
  return [{ code: 'not-approved', reason: `It needs the approval of someone other than ${authored.by}`, remedy }];
}

/** What stops every run, manual ones too. */
export function standingBlockers({ id, paused, expiresAt }: TemplateState, now: number): Blocker[] {
  const blockers: Blocker[] = [];
  if (paused) {
    const reason = `It was paused by ${paused.by}${paused.reason ? ` (${paused.reason})` : ''}`;
    blockers.push({ code: 'paused', reason, remedy: `squall resume ${id}` });
  }
  if (now >= expiresAt) {
    const reason = `It expired at ${new Date(expiresAt).toISOString()}`;
    blockers.push({ code: 'expired', reason, remedy: `squall renew ${id}` });
  }
  return blockers;
}

/** Teams can change after a template is stored. */
export function teamBlockers({ spec, authored }: TemplateState, policy: Policy): Blocker[] {
  const reason = trespass(policy, authored.by, reachOf(spec));
  return reason ? [{ code: 'other-team', reason, remedy: 'squall apply FILE, as someone who may touch its apps' }] : [];
}

/** What stops a run that a schedule or a trigger asks for, in the order in which to mend it. */
export function unattendedBlockers(template: TemplateState, policy: Policy, now: number): Blocker[] {
  const { id, spec, cleanRun } = template;
  const blockers = [...standingBlockers(template, now), ...teamBlockers(template, policy)];
  if (spec.assertions.length === 0 && spec.guards.length === 0) {
    const remedy = 'add an assertion or a guard under observability, then squall apply FILE';
    blockers.push({ code: 'no-check', reason: 'It has no check that could stop a fault', remedy });
  }
  if (!policy.page) {
    const remedy = 'set page in squall.yaml, then squall deploy';
    blockers.push({ code: 'no-page', reason: 'The policy names no channel to page', remedy });
  }
  const approval = approvalBlockers(template, policy);
  const reason = 'It has had no manual run that ended cleanly';
  const trial = cleanRun ? [] : [{ code: 'no-manual-run', reason, remedy: `squall run ${id}` }];
  return [...blockers, ...(policy.adHoc === 'deny' ? [...approval, ...trial] : [...trial, ...approval])];
}
