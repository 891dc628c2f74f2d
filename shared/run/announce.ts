import { RUN_FINISHED, type RunFinished } from '../../events/run-finished.ts';
import type { Uses } from '../ports/services.ts';
import { timeKey } from '../store/keys.ts';
import { formatImpact } from '../verdict/impact.ts';
import { unconfirmedHosts } from './evidence.ts';
import { someOf } from './outcomes.ts';
import type { Run, RunView } from './run.ts';

export type Finished = RunView & NonNullable<Run['result']>;

function textOf(run: Finished): string {
  const unconfirmed = run.steps.flatMap(unconfirmedHosts);
  return [
    `${run.reason} (${run.code})`,
    run.impact && `Impact: ${formatImpact(run.impact)}`,
    run.cleanup === 'unconfirmed' &&
      `A fault may still be on ${someOf(unconfirmed)}, now in quarantine. See: squall status`,
    run.targets.length > 0 && `${run.faults.join(', ')} on ${someOf(run.targets.map(({ id }) => id))}`,
    run.spec.owner && `Owner: ${run.spec.owner}`,
    `Details: squall runs show ${run.id}`,
  ]
    .filter(Boolean)
    .join('\n');
}

/** Skips that nobody needs to hear of each time. An owner is told when a template keeps being skipped. */
const QUIET_SKIPS = [
  ...['superseded', 'cool-down', 'caused-by-experiment', 'stale-schedule'],
  ...['paused', 'expired', 'not-approved', 'no-check', 'no-page', 'no-manual-run', 'policy-changed'],
];

export async function notifyFinished({ outbox }: Uses<'outbox'>, run: Finished): Promise<void> {
  const unattended = run.trigger.kind !== 'manual';
  if (unattended && run.verdict === 'refused' && QUIET_SKIPS.includes(run.code)) return;
  if (run.trigger.kind === 'self-check' && run.cleanup === 'confirmed') return;
  const unconfirmed = run.cleanup === 'unconfirmed';
  await outbox.notify({
    id: `${run.id}-finished`,
    channels: run.verdict === 'passed' ? run.spec.notify.onSuccess : run.spec.notify.onFailure,
    page: unconfirmed,
    subject: `Squall: ${run.template} ${run.verdict}${unconfirmed ? ', clean-up UNCONFIRMED' : ''}`,
    text: textOf(run),
    runId: run.id,
    owner: run.spec.owner,
  });
}

export function publishFinished({ outbox, clock }: Uses<'outbox'>, run: Finished): Promise<void> {
  const { id, template, apps, trigger, verdict, cleanup, code, reason, impact } = run;
  const endedAt = timeKey(run.endedAt ?? clock.now());
  const cause = { trigger: trigger.kind, deploymentId: trigger.deploymentId };
  const event: RunFinished = {
    format: 1,
    id,
    template,
    apps,
    ...cause,
    verdict,
    cleanup,
    code,
    reason,
    impact,
    endedAt,
  };
  return outbox.publish(RUN_FINISHED, event);
}
