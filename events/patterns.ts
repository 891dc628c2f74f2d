/** As EventBridge takes it. CDK's `EventPattern` spells the second key `detailType`. */
export interface RulePattern {
  source?: string[];
  'detail-type': string[];
  detail?: Record<string, unknown>;
}

export const CODEDEPLOY_CHANGE = 'CodeDeploy Deployment State-change Notification';
export const PIPELINE_CHANGE = 'CodePipeline Pipeline Execution State Change';
export const STAGE_CHANGE = 'CodePipeline Stage Execution State Change';
export const ECS_CHANGE = 'ECS Deployment State Change';
export const STACK_CHANGE = 'CloudFormation Stack Status Change';
export const CUSTOM_CHANGE = 'Squall Deployment State Change';
export const ALARM_CHANGE = 'CloudWatch Alarm State Change';
export const KILL_REQUEST = 'Squall Kill Switch';

const alarmRaised: RulePattern = {
  source: ['aws.cloudwatch'],
  'detail-type': [ALARM_CHANGE],
  detail: { state: { value: ['ALARM'] } },
};

/** One rule each, on the default bus, with the trigger queue as its target. */
export const triggerPatterns: Record<string, RulePattern> = {
  CodeDeploy: { source: ['aws.codedeploy'], 'detail-type': [CODEDEPLOY_CHANGE] },
  CodePipeline: { source: ['aws.codepipeline'], 'detail-type': [PIPELINE_CHANGE, STAGE_CHANGE] },
  Ecs: { source: ['aws.ecs'], 'detail-type': [ECS_CHANGE] },
  CloudFormation: { source: ['aws.cloudformation'], 'detail-type': [STACK_CHANGE] },
  CustomDeployment: { 'detail-type': [CUSTOM_CHANGE] },
  Alarm: alarmRaised,
};

/** One rule each, with the kill-switch Lambda as its target. */
export function killPatterns(killAlarms: string[]): Record<string, RulePattern> {
  const request = { KillRequest: { 'detail-type': [KILL_REQUEST] } };
  if (killAlarms.length === 0) return request;
  return { ...request, KillAlarm: { ...alarmRaised, detail: { ...alarmRaised.detail, alarmName: killAlarms } } };
}
