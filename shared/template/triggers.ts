import { choice, DAY, durationBetween, HOUR, MINUTE } from '../units/index.ts';
import type { Entry } from './document/entry.ts';
import { defined, type Fields, readFields, refuseKeys, required, requireKey, value } from './document/shape.ts';
import { name } from './names.ts';
import type { DeploymentRef, TemplateTrigger } from './template.ts';

export const deploymentShape = {
  source: value(choice(['codedeploy', 'codepipeline', 'ecs', 'cloudformation', 'custom']), 'What makes the deployment'),
  application: value(name, 'The CodeDeploy application, pipeline, ECS service, stack or custom name'),
  group: value(name, 'Narrows to a deployment group, pipeline stage or ECS cluster'),
};

export const triggerShape = {
  on: required(value(choice(['deploy', 'alarm'], { deployment: 'deploy' }), 'What starts a run: deploy or alarm')),
  ...deploymentShape,
  settle: value(durationBetween(0, DAY), 'The wait after a successful deployment; default 0s'),
  alarm: value(name, 'The name of a CloudWatch alarm'),
  'cool-down': value(
    durationBetween(MINUTE, 30 * DAY),
    'The least time between two runs that the alarm starts; default 1h',
  ),
};

export function toDeployment(
  entry: Entry,
  { source, application, group }: Fields<typeof deploymentShape>,
): DeploymentRef | undefined {
  requireKey(entry, 'source', 'codedeploy');
  requireKey(entry, 'application', 'shop');
  if (source === 'cloudformation') refuseKeys(entry, ['group'], 'a stack has no groups');
  return source && application ? defined({ source, application, group }) : undefined;
}

export function readTrigger(entry: Entry): TemplateTrigger | undefined {
  const fields = readFields(entry, triggerShape);
  if (fields.on === 'deploy') {
    refuseKeys(entry, ['alarm', 'cool-down'], 'only an alarm trigger takes this');
    const deployment = toDeployment(entry, fields);
    return deployment && { on: 'deploy', settleMs: fields.settle ?? 0, ...deployment };
  }
  if (fields.on !== 'alarm') return undefined;
  refuseKeys(entry, [...Object.keys(deploymentShape), 'settle'], 'only a deploy trigger takes this');
  requireKey(entry, 'alarm', 'orders-cpu-high');
  return fields.alarm
    ? { on: 'alarm', alarm: alarmName(fields.alarm), coolDownMs: fields['cool-down'] ?? HOUR }
    : undefined;
}

/** Events and `DescribeAlarms` go by name, and the console offers the ARN to copy. */
export function alarmName(nameOrArn: string): string {
  return nameOrArn.replace(/^arn:[\w-]+:cloudwatch:[\w-]+:\d+:alarm:/, '');
}
