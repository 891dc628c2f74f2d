import type { Template } from '../template/template.ts';
import { claimRefusal, killSwitchRefusal } from './claim.ts';
import { readLive } from './live.ts';
import { isOutcome, makePlan, type Planning } from './make-plan.ts';
import type { Outcome, Plan } from './run.ts';

/** What a run would do if it started now, and what would stop it. */
export async function previewPlan(
  s: Planning,
  spec: Template,
): Promise<{ plan: Plan | null; refusal: Outcome | null }> {
  const [killed, live] = await Promise.all([killSwitchRefusal(s), readLive(s)]);
  const plan = await makePlan(s, spec, live);
  if (isOutcome(plan)) return { plan: null, refusal: plan };
  return { plan, refusal: killed ?? claimRefusal(s, spec, plan, live) ?? null };
}
