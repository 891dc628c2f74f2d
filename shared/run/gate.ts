import { admissionRefusal } from '../governance/admit.ts';
import { errorText } from './attempt.ts';
import { refused } from './outcomes.ts';
import type { Outcome, Plan, Run } from './run.ts';

export type Gated = Parameters<typeof admissionRefusal>[0];

/** Approval, pauses, blackouts and deployments. A question that twice gets no answer refuses. */
export function gateRefusal(s: Gated, run: Run, plan: Plan): Promise<Outcome | undefined> {
  const ask = (): Promise<Outcome | undefined> => admissionRefusal(s, run, plan);
  return ask()
    .catch(ask)
    .catch((error: unknown) =>
      refused('unanswered', `Squall could not check whether the run is allowed: ${errorText(error)}`),
    );
}
