import { digestOf } from '../audit/hash.ts';
import type { Uses } from '../ports/services.ts';
import { parseTemplates } from '../template/parse.ts';
import type { Template } from '../template/template.ts';
import { runsUnattended, standingBlockers, unattendedBlockers } from './blockers.ts';
import { nextSlot } from './next-slot.ts';
import type { Blocker, StoredTemplate, TemplateView } from './stored-template.ts';
import { readStoredSource } from './versions.ts';

/** A stored template as it reads under the deployed policy. `outdated` is set when that policy no longer allows it. */
export interface CurrentTemplate extends StoredTemplate {
  outdated?: Blocker;
}

/** Names what a template does: everything but its labels for people and its housekeeping. */
export function behaviourOf(spec: Template): string {
  const schedule = spec.schedule && { ...spec.schedule, cron: undefined, historyLimit: undefined };
  return digestOf({
    ...spec,
    schedule,
    name: undefined,
    description: undefined,
    owner: undefined,
    expiresAt: undefined,
  });
}

/**
 * Parsing bakes in the policy's metrics and checks its limits, so after a policy change the source is parsed again.
 * The function that this gives parses each file once, however many templates it holds.
 */
export function underCurrentPolicy(s: Uses<'policy'>): (stored: StoredTemplate) => Promise<CurrentTemplate> {
  const policyDigest = digestOf(s.policy);
  const parsed = new Map<string, Promise<ReturnType<typeof parseTemplates>>>();
  return async (stored) => {
    if (stored.policyDigest === policyDigest) return stored;
    const parsing =
      parsed.get(stored.sourceDigest) ??
      readStoredSource(s, stored.sourceDigest).then((source) => parseTemplates(source, s.policy));
    parsed.set(stored.sourceDigest, parsing);
    const { templates, problems } = await parsing;
    const spec = templates.find((template) => template.id === stored.id);
    if (spec) return { ...stored, spec };
    const [first] = problems;
    const reason = `The policy has changed and no longer allows it (${first?.file}:${first?.line}: ${first?.message})`;
    const remedy = 'mend the file, then squall apply FILE';
    return { ...stored, outdated: { code: 'policy-changed', reason, remedy } };
  };
}

export function blockersOf(s: Uses<'policy'>, template: CurrentTemplate): Blocker[] {
  const now = s.clock.now();
  const blockers = runsUnattended(template)
    ? unattendedBlockers(template, s.policy, now)
    : standingBlockers(template, now);
  return template.outdated ? [template.outdated, ...blockers] : blockers;
}

export function viewTemplate(s: Uses<'policy'>, template: CurrentTemplate): TemplateView {
  const { id, version, spec, created, edited, authored, approval, cleanRun, paused, expiresAt } = template;
  const state = { id, version, spec, created, edited, authored, approval, cleanRun, paused, expiresAt };
  return { ...state, blockers: blockersOf(s, template), nextAt: nextSlot(template, s.clock.now()) };
}
