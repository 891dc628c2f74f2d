import type { DeploymentEvent } from '../../events/deployment.ts';
import type { CurrentTemplate } from '../governance/current.ts';
import { deployIndex } from '../governance/indexes.ts';
import { interruptForDeployments } from '../governance/interrupt.ts';
import { type Aborting, refuseQueued } from '../run/abort.ts';
import type { Run, Trigger } from '../run/run.ts';
import { HOUR } from '../units/duration.ts';
import { noteDeployment, refersTo } from './deployment-state.ts';
import { noteRelease, SUPERSEDED } from './latest-release.ts';
import { forEachIndexed, type Launching, launch } from './launch.ts';

/** Several templates often wait for one deployment of one service, and take turns at its lock. */
const QUEUE_FOR_MS = HOUR;

function triggerOf({ source, application, group, id, at }: DeploymentEvent): Trigger {
  // Every operation on a stack has the same id, so its time tells them apart.
  const key = [source, application, group, id, source === 'cloudformation' && at].filter(Boolean).join(':');
  return { kind: 'deploy', key, at, deploymentId: id };
}

async function onRelease(s: Launching & Aborting, template: CurrentTemplate, event: DeploymentEvent): Promise<void> {
  const settleTimes = template.spec.triggers.flatMap((on) =>
    on.on === 'deploy' && refersTo(on, event) ? on.settleMs : [],
  );
  if (settleTimes.length === 0) return;
  const trigger = triggerOf(event);
  const startAt = event.at + Math.max(...settleTimes);
  const isNewest = (await noteRelease(s, template.id, trigger)) === trigger.key;
  if (isNewest) {
    // Admission would refuse these anyway; this says so now. Going by time spares a newer one that races with us.
    const isReplaced = ({ spec, trigger: older }: Run): boolean =>
      spec.id === template.id && older.kind === 'deploy' && older.at < trigger.at && older.key !== trigger.key;
    await refuseQueued(s, isReplaced, SUPERSEDED, 'squall');
  }
  const occasion = { trigger, startAt, startBy: startAt + QUEUE_FOR_MS, queue: true };
  await launch(s, template, occasion, async () => (isNewest ? undefined : SUPERSEDED));
}

export async function onDeployment(s: Launching & Aborting, event: DeploymentEvent): Promise<void> {
  const { rollback } = await noteDeployment(s, event);
  if (event.state === 'started') await interruptForDeployments(s);
  if (event.state !== 'succeeded' || rollback) return;
  await forEachIndexed(s, deployIndex(event), (template) => onRelease(s, template, event));
}
