import { admissionRefusal } from '../governance/admit.ts';
import { Denied, requireSeen } from '../governance/denied.ts';
import { confineToTemplate } from '../governance/teams.ts';
import { abortRun } from '../run/abort.ts';
import { previewPlan } from '../run/preview.ts';
import type { RunView, Trigger } from '../run/run.ts';
import { startRun } from '../run/start.ts';
import { listRuns, viewRun } from '../run/views.ts';
import { type ApiServices, type Handlers, handler, name, paging, reason, version, wholeNumber } from './handler.ts';
import { resolveSubject, subject } from './subject.ts';

const START_DEADLINE_MS = 5 * 60_000;
/** An execution takes a moment to begin, and a shorter wait would run out before the first try. */
const LEAST_WAIT_MS = 5000;
const LONGEST_WAIT_MS = 86_400_000;

async function view(s: ApiServices, id: string): Promise<RunView> {
  const run = await viewRun(s, id);
  if (!run) throw new Denied('not-found', 'no-such-run', `There is no run "${id}". To see the runs: squall runs list`);
  return run;
}

export const runHandlers: Handlers<'plan' | 'startRun' | 'listRuns' | 'getRun' | 'abortRun'> = {
  plan: handler(subject, async (s, input, by) => {
    const { spec, templateVersion } = await resolveSubject(s, input);
    const { plan, refusal } = await previewPlan(s, spec);
    const trigger: Trigger = { kind: 'manual', key: 'plan', at: s.clock.now(), by };
    const why = refusal ?? (plan && (await admissionRefusal(s, { spec, templateVersion, trigger }, plan)));
    return { spec, plan: plan ?? null, refusal: why ?? null };
  }),

  startRun: handler(
    {
      ...subject,
      version,
      requestId: name,
      waitMs: wholeNumber(0, LONGEST_WAIT_MS).optional(),
      deploymentId: name.optional(),
    },
    async (s, input, by) => {
      const { spec, templateVersion, namesake } = await resolveSubject(s, input);
      confineToTemplate(s.policy, by, spec);
      if (namesake) confineToTemplate(s.policy, by, namesake);
      requireSeen(spec.id, templateVersion, input.version, 'run');
      const { requestId, waitMs, deploymentId } = input;
      const now = s.clock.now();
      const { id } = await startRun(s, {
        spec,
        templateVersion,
        trigger: { kind: 'manual', key: requestId, at: now, by, deploymentId },
        startAt: now,
        startBy: now + (waitMs ? Math.max(waitMs, LEAST_WAIT_MS) : START_DEADLINE_MS),
        queue: Boolean(waitMs),
      });
      return view(s, id);
    },
  ),

  listRuns: handler({ ...paging, template: name.optional() }, (s, input) => listRuns(s, input)),

  getRun: handler({ id: name }, (s, { id }) => view(s, id)),

  abortRun: handler({ id: name, reason }, async (s, input, by) => {
    confineToTemplate(s.policy, by, (await view(s, input.id)).spec);
    await abortRun(s, input.id, { code: 'aborted', reason: input.reason || `Aborted by ${by}`, by });
    return view(s, input.id);
  }),
};
