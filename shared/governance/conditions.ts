import type { Uses } from '../ports/services.ts';
import { errorText } from '../run/attempt.ts';
import { refused } from '../run/outcomes.ts';
import type { Outcome, Run } from '../run/run.ts';
import { blackoutDuring, describeBlackout } from '../schedule/blackout.ts';
import type { Blackout } from '../template/template.ts';
import { deploymentInTheWay } from '../triggers/deployment-state.ts';

type Candidate = Pick<Run, 'spec' | 'trigger'>;

async function blackoutRefusal(
  s: Uses<'calendars'>,
  blackouts: Blackout[],
  until: number,
): Promise<Outcome | undefined> {
  const now = s.clock.now();
  const reached = blackoutDuring(blackouts, now, until);
  if (reached) return refused('blackout', `The run would reach into a blackout: ${describeBlackout(reached)}`);
  for (const { name } of blackouts.filter((blackout) => blackout.kind === 'calendar')) {
    try {
      if (await s.calendars.isOpen(name, now, until)) continue;
      return refused('blackout', `The run would reach into a blackout: the change calendar ${name} is closed`);
    } catch (error) {
      return refused('calendar-unreadable', `The change calendar ${name} could not be read: ${errorText(error)}`);
    }
  }
  return undefined;
}

/** The self-check is exempt here and below: it injects nothing, and its alarm would page if it did not happen. */
export async function deploymentRefusal(
  s: Uses<'policy'>,
  run: Candidate,
  apps: string[],
): Promise<Outcome | undefined> {
  const deployment = run.trigger.kind === 'self-check' ? undefined : await deploymentInTheWay(s, run, apps);
  if (!deployment) return undefined;
  const hint = run.trigger.kind === 'manual' ? '. If this run is a gate inside it, pass its id as --deployment' : '';
  return refused('deploying', deployment + hint);
}

/** Why the run may not go on from now `until` then: a blackout, or a deployment of one of its services. */
export async function conditionRefusal(
  s: Uses<'policy' | 'calendars'>,
  run: Candidate,
  apps: string[],
  until: number,
): Promise<Outcome | undefined> {
  const blackouts = run.trigger.kind === 'self-check' ? [] : [...s.policy.blackouts, ...run.spec.blackouts];
  return (await blackoutRefusal(s, blackouts, until)) ?? deploymentRefusal(s, run, apps);
}
