import type { Applied, TemplateSource } from '../api/routes.ts';
import { digestOf } from '../audit/hash.ts';
import type { Policy } from '../policy/policy.ts';
import type { Uses } from '../ports/services.ts';
import { mapAtOnce } from '../store/batches.ts';
import { parseTemplates } from '../template/parse.ts';
import type { Template } from '../template/template.ts';
import { SELF_CHECK_ID } from '../triggers/self-check-result.ts';
import { MINUTE } from '../units/duration.ts';
import { teamBlockers } from './blockers.ts';
import { type Change, finishChange, storeChange, timesOf } from './change.ts';
import { behaviourOf, type CurrentTemplate, underCurrentPolicy, viewTemplate } from './current.ts';
import { Denied, noSuchTemplate } from './denied.ts';
import { readTemplate, type Stamp, type StoredTemplate } from './stored-template.ts';
import { confineToTemplate } from './teams.ts';
import { saveSource } from './versions.ts';

/** Leaves room, in an item of 400 KB, for what is stored beside it. */
const LARGEST_SPEC_BYTES = 150_000;

export function parseOrDeny(source: TemplateSource, policy: Policy): Template[] {
  const { templates, problems } = parseTemplates(source, policy);
  if (problems.length > 0) throw new Denied('invalid', 'invalid-template', `${source.file} is not valid`, problems);
  for (const spec of templates) {
    if (spec.id === SELF_CHECK_ID) {
      throw new Denied('invalid', 'reserved-id', `The id ${SELF_CHECK_ID} is Squall's own. Choose another.`);
    }
    if (Buffer.byteLength(JSON.stringify(spec)) > LARGEST_SPEC_BYTES) {
      throw new Denied('invalid', 'too-large', `${spec.id} is over ${LARGEST_SPEC_BYTES} bytes. Split it in two.`);
    }
  }
  return templates;
}

type Edit = Pick<StoredTemplate, 'spec' | 'sourceDigest' | 'policyDigest'>;

/** An author who has lost the right to the template's apps is replaced, even by an edit that changes nothing. */
function standsFor(stored: CurrentTemplate, spec: Template, policy: Policy): boolean {
  return behaviourOf(stored.spec) === behaviourOf(spec) && teamBlockers(stored, policy).length === 0;
}

function edited(before: CurrentTemplate | undefined, edit: Edit, stamp: Stamp, policy: Policy): Change {
  const { spec, sourceDigest } = edit;
  const live = before?.deleted ? undefined : before;
  const version = (before?.version ?? 0) + 1;
  const alike = live && standsFor(live, spec, policy) ? live : undefined;
  const keepsExpiry = alike && alike.spec.expiresAt === spec.expiresAt;
  const keepsTimes = live && timesOf(live) === timesOf(edit);
  const template: StoredTemplate = {
    format: 1,
    id: spec.id,
    version,
    ...edit,
    created: live?.created ?? stamp,
    edited: stamp,
    authored: alike?.authored ?? { ...stamp, version },
    approval: alike?.approval,
    cleanRun: alike?.cleanRun,
    paused: live?.paused,
    expiresAt: keepsExpiry ? alike.expiresAt : (spec.expiresAt ?? stamp.at + policy.templateLifetimeMs),
    scheduledAt: keepsTimes ? live.scheduledAt : Math.ceil(stamp.at / MINUTE) * MINUTE,
    changeCount: before?.changeCount ?? 0,
  };
  const detail = { sourceDigest, specDigest: digestOf(spec), approvalVoided: Boolean(live?.approval && !alike) };
  return { template, action: live ? 'template-updated' : 'template-created', detail };
}

function editedMeanwhile({ id, version, edited }: StoredTemplate, baseVersion: number): Denied {
  const message =
    baseVersion === 0
      ? `A template with the id ${id} exists already. Choose another id.`
      : `${edited.by} stored version ${version} of ${id} while version ${baseVersion} was being edited.`;
  return new Denied('conflict', baseVersion === 0 ? 'exists' : 'edited', `${message} Nothing was stored.`);
}

/**
 * Stores every template of a file and syncs its schedule. It never starts a run.
 * With `baseVersion` it replaces only that version, and with 0 none. Such an edit has no file to live on in, so even
 * a change to its comments is stored.
 */
export async function applyTemplates(
  s: Uses<'policy' | 'schedules'>,
  source: TemplateSource,
  callerArn: string,
  baseVersion?: number,
): Promise<Applied[]> {
  const specs = parseOrDeny(source, s.policy);
  if (baseVersion !== undefined && specs.length > 1) {
    throw new Denied(
      'invalid',
      'not-one-template',
      `${source.file} holds ${specs.length} templates, and an edit takes one.`,
    );
  }
  const confineEdit = (spec: Template, stored: StoredTemplate | undefined): void => {
    confineToTemplate(s.policy, callerArn, spec);
    if (stored && !stored.deleted) confineToTemplate(s.policy, callerArn, stored.spec);
  };
  // All are checked first, so that a refused file stores nothing.
  await mapAtOnce(specs, async (spec) => confineEdit(spec, await readTemplate(s, spec.id)));
  await saveSource(s, source);
  const digests = { sourceDigest: digestOf(source), policyDigest: digestOf(s.policy) };
  const current = underCurrentPolicy(s);

  return mapAtOnce(specs, async (spec) => {
    let change: Applied['change'] = 'unchanged';
    await storeChange(s, spec.id, callerArn, async (stored) => {
      confineEdit(spec, stored);
      const before = stored && (await current(stored));
      const isLive = before && !before.deleted;
      const isSame =
        isLive &&
        !before.outdated &&
        standsFor(before, spec, s.policy) &&
        digestOf(before.spec) === digestOf(spec) &&
        (baseVersion === undefined || before.sourceDigest === digests.sourceDigest);
      if (isLive && !isSame && baseVersion !== undefined && before.version !== baseVersion)
        throw editedMeanwhile(before, baseVersion);
      if (!isLive && baseVersion) throw noSuchTemplate(spec.id);
      change = isSame ? 'unchanged' : isLive ? 'updated' : 'created';
      return isSame ? undefined : edited(before, { spec, ...digests }, { by: callerArn, at: s.clock.now() }, s.policy);
    });
    await finishChange(s, spec.id);
    const stored = await readTemplate(s, spec.id);
    if (!stored) throw noSuchTemplate(spec.id);
    const { id, version, blockers, nextAt } = viewTemplate(s, await current(stored));
    return { id, version, change, blockers, nextAt };
  });
}
