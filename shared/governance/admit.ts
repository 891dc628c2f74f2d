import type { Uses } from '../ports/services.ts';
import { refused } from '../run/outcomes.ts';
import type { Outcome, Plan, Run } from '../run/run.ts';
import { isSuperseded, SUPERSEDED } from '../triggers/latest-release.ts';
import { approvalBlockers, refusalFor, standingBlockers, unattendedBlockers } from './blockers.ts';
import { conditionRefusal } from './conditions.ts';
import { readTemplate } from './stored-template.ts';
import { reachOf, trespass } from './teams.ts';

type Candidate = Pick<Run, 'spec' | 'trigger' | 'templateVersion'>;

const AD_HOC_DENIED = refused(
  'ad-hoc-denied',
  'The policy allows runs of approved templates only. To mend it: squall apply FILE, then squall approve ID',
);

async function templateRefusal(s: Uses<'policy'>, run: Candidate): Promise<Outcome | undefined> {
  const { spec, trigger, templateVersion } = run;
  if (trigger.kind === 'self-check') return undefined;
  const outside = trigger.by && trespass(s.policy, trigger.by, reachOf(spec));
  if (outside) return refused('other-team', outside);
  const stored = await readTemplate(s, spec.id);
  const now = s.clock.now();
  if (templateVersion === null) {
    const paused = stored && standingBlockers(stored, now).find((blocker) => blocker.code === 'paused');
    if (paused) return refusalFor(paused);
    return s.policy.adHoc === 'deny' ? AD_HOC_DENIED : undefined;
  }
  if (!stored) return refused('deleted', 'The template was deleted before the run could start');
  if (templateVersion < stored.authored.version) {
    return refused(
      'edited',
      `Version ${templateVersion} was replaced by version ${stored.version} before it could start`,
    );
  }
  const [blocker] =
    trigger.kind === 'manual'
      ? [...standingBlockers(stored, now), ...(s.policy.adHoc === 'deny' ? approvalBlockers(stored, s.policy) : [])]
      : unattendedBlockers(stored, s.policy, now);
  if (blocker) return refusalFor(blocker);
  return (await isSuperseded(s, spec.id, trigger)) ? SUPERSEDED : undefined;
}

/** Asked just before locks are taken, because much can change while a run waits. */
export async function admissionRefusal(
  s: Uses<'policy' | 'calendars'>,
  run: Candidate,
  plan: Plan,
): Promise<Outcome | undefined> {
  const apps = [...new Set(plan.targets.map((target) => target.app).filter(Boolean))];
  return (await templateRefusal(s, run)) ?? conditionRefusal(s, run, apps, s.clock.now() + plan.durationMs);
}
