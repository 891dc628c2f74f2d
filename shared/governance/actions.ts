import { digestOf } from '../audit/hash.ts';
import type { Uses } from '../ports/services.ts';
import { type Aborting, abortRunsWhere } from '../run/abort.ts';
import { approvalBlockers } from './blockers.ts';
import { type Change, finishChange, storeChange } from './change.ts';
import { Denied, noSuchTemplate, requireSeen } from './denied.ts';
import { maybeSamePerson } from './identity.ts';
import type { Stamp, StoredTemplate } from './stored-template.ts';
import { confineToTemplate } from './teams.ts';

type Governing = Uses<'policy' | 'schedules'>;
type Stopping = Governing & Aborting;
type Decide = (stored: StoredTemplate, stamp: Stamp) => Change | undefined;

function storeAction(s: Governing, id: string, by: string, decide: Decide): Promise<void> {
  return storeChange(s, id, by, (stored) => {
    if (!stored || stored.deleted) throw noSuchTemplate(id);
    confineToTemplate(s.policy, by, stored.spec);
    return decide(stored, { by, at: s.clock.now() });
  });
}

async function act(s: Governing, id: string, by: string, decide: Decide): Promise<void> {
  await storeAction(s, id, by, decide);
  await finishChange(s, id);
}

/** The runs stop before the audit and Scheduler are seen to, so that trouble with those delays no revert. */
async function actAndStop(s: Stopping, id: string, by: string, code: string, decide: Decide): Promise<void> {
  await storeAction(s, id, by, decide);
  await abortRunsWhere(s, (run) => run.spec.id === id, { code, reason: `The template was ${code} by ${by}`, by });
  await finishChange(s, id);
}

export function approveTemplate(s: Governing, id: string, by: string, seenVersion?: number): Promise<void> {
  return act(s, id, by, (stored, stamp) => {
    const { version, authored, sourceDigest, spec } = stored;
    requireSeen(id, version, seenVersion, 'approve');
    if (approvalBlockers(stored, s.policy).length === 0) return undefined;
    if (s.policy.approval === 'other' && maybeSamePerson(by, authored.by, s.policy)) {
      throw new Denied(
        'forbidden',
        'own-template',
        `${authored.by} edited ${id}, so someone else must approve it. Sessions of one role count as one person unless ` +
          'the role is under pinned-session-roles in squall.yaml. A team of one can set approval: self there.',
      );
    }
    return {
      template: { ...stored, approval: { ...stamp, version } },
      action: 'template-approved',
      detail: { editor: authored.by, sourceDigest, specDigest: digestOf(spec) },
    };
  });
}

export function renewTemplate(s: Governing, id: string, by: string): Promise<void> {
  return act(s, id, by, (stored, { at }) => {
    const expiresAt = at + s.policy.templateLifetimeMs;
    if (expiresAt <= stored.expiresAt) return undefined;
    return { template: { ...stored, expiresAt }, action: 'template-renewed', detail: { expiresAt } };
  });
}

export function pauseTemplate(s: Stopping, id: string, by: string, reason?: string): Promise<void> {
  return actAndStop(s, id, by, 'paused', (stored, stamp) => {
    if (stored.paused) return undefined;
    return { template: { ...stored, paused: { ...stamp, reason } }, action: 'template-paused', detail: { reason } };
  });
}

export function resumeTemplate(s: Governing, id: string, by: string): Promise<void> {
  return act(s, id, by, ({ paused, ...template }) => paused && { template, action: 'template-resumed', detail: {} });
}

export function deleteTemplate(s: Stopping, id: string, by: string): Promise<void> {
  return actAndStop(s, id, by, 'deleted', (stored, deleted) => ({
    template: { ...stored, deleted },
    action: 'template-deleted',
    detail: {},
  }));
}
