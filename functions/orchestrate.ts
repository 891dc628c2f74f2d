import { changeCalendars } from '../shared/aws/calendars.ts';
import { ec2Fleet } from '../shared/aws/fleet.ts';
import { awsMetrics } from '../shared/aws/metrics.ts';
import { baselineTask } from '../shared/run/baseline-task.ts';
import { planTask } from '../shared/run/plan-task.ts';
import { recoverTask } from '../shared/run/recover-task.ts';
import type { ServicesOf } from '../shared/stack/functions.ts';
import { yieldingCommands } from '../shared/stack/reverts-first.ts';
import { withSharedRelease } from '../shared/stack/shared-release.ts';
import { kubernetes } from './wiring/kubernetes.ts';
import { basics, commands, leases, listenerReader } from './wiring/services.ts';
import { setting } from './wiring/settings.ts';
import { taskHandler } from './wiring/task-handler.ts';

const base = basics();
const services: ServicesOf<'orchestrate'> = {
  ...base,
  leases: leases(),
  commands: withSharedRelease(base, yieldingCommands(base, commands()), setting('SQUALL_AGENT_SHA256')),
  fleet: ec2Fleet(),
  kubernetes,
  listenerReader: listenerReader(base),
  metrics: awsMetrics(),
  calendars: changeCalendars(),
};

export const handler = taskHandler(services, { plan: planTask, baseline: baselineTask, recover: recoverTask });
