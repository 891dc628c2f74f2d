import { arn, nameOf } from '../account.ts';
import type { Stack } from '../stack.ts';
import type { Need } from './judge.ts';

interface Target {
  Arn: string;
  DeadLetterConfig?: { Arn: string };
}

export interface ScheduleWiring {
  GroupName?: string;
  Target: Target & { RoleArn: string };
}

interface FunctionWiring {
  Role: string;
  DeadLetterConfig?: { TargetArn: string };
  LoggingConfig?: { LogGroup?: string };
}

const DELIVERIES: Record<string, string> = {
  lambda: 'lambda:InvokeFunction',
  sns: 'sns:Publish',
  sqs: 'sqs:SendMessage',
};
const POLLING = ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'];

function delivering(principal: string, resource: string, context?: Need['context']): Need {
  const action = DELIVERIES[resource.split(':')[2] ?? ''];
  if (!action) throw new Error(`The sandbox does not know what it takes to deliver to ${resource}`);
  return { principal, action, resource, context };
}

function assuming(service: string, resource: string, context?: Need['context']): Need {
  return { principal: `${service}.amazonaws.com`, action: 'sts:AssumeRole', resource, context };
}

const destinations = ({ Arn, DeadLetterConfig }: Target): string[] =>
  DeadLetterConfig ? [Arn, DeadLetterConfig.Arn] : [Arn];

export function scheduleNeeds({ GroupName = 'default', Target }: ScheduleWiring): Need[] {
  return [
    assuming('scheduler', Target.RoleArn, { 'aws:SourceArn': arn('scheduler', `schedule-group/${GroupName}`) }),
    ...destinations(Target).map((resource) => delivering(nameOf(Target.RoleArn), resource)),
  ];
}

function functionNeeds(stack: Stack): Need[] {
  const mappings = stack.all<{ FunctionName: string; EventSourceArn: string }>('AWS::Lambda::EventSourceMapping');
  return stack.all<FunctionWiring>('AWS::Lambda::Function').flatMap(({ name, properties }) => {
    const { Role, DeadLetterConfig, LoggingConfig } = properties;
    const principal = nameOf(Role);
    const stream = arn('logs', `log-group:${LoggingConfig?.LogGroup ?? `/aws/lambda/${name}`}:log-stream:any`);
    const queues = mappings.filter((mapping) => nameOf(mapping.properties.FunctionName) === name);
    return [
      assuming('lambda', Role),
      ...['logs:CreateLogStream', 'logs:PutLogEvents'].map((action) => ({ principal, action, resource: stream })),
      ...queues.flatMap(({ properties: { EventSourceArn: resource } }) =>
        POLLING.map((action) => ({ principal, action, resource })),
      ),
      ...(DeadLetterConfig ? [delivering(principal, DeadLetterConfig.TargetArn)] : []),
    ];
  });
}

function stateMachineNeeds(stack: Stack): Need[] {
  return stack
    .all<{ RoleArn: string; DefinitionString: string }>('AWS::StepFunctions::StateMachine')
    .flatMap(({ properties: { RoleArn, DefinitionString } }) => [
      assuming('states', RoleArn),
      ...(DefinitionString.match(/arn:aws:lambda:[^"]+/g) ?? []).map((task) => delivering(nameOf(RoleArn), task)),
    ]);
}

function ruleNeeds(stack: Stack): Need[] {
  return stack
    .all<{ Targets?: Target[] }>('AWS::Events::Rule')
    .flatMap(({ name, properties: { Targets = [] } }) =>
      Targets.flatMap(destinations).map((resource) =>
        delivering('events.amazonaws.com', resource, { 'aws:SourceArn': arn('events', `rule/${name}`) }),
      ),
    );
}

function routeNeeds(stack: Stack): Need[] {
  const integrations = stack.all<{ IntegrationUri: string }>('AWS::ApiGatewayV2::Integration');
  return stack
    .all<{ ApiId: string; RouteKey: string; Target: string }>('AWS::ApiGatewayV2::Route')
    .flatMap(({ properties: { ApiId, RouteKey, Target } }) => {
      const context = { 'aws:SourceArn': arn('execute-api', `${ApiId}/$default/${RouteKey.replace(' ', '')}`) };
      return integrations
        .filter(({ name }) => name === nameOf(Target))
        .map(({ properties }) => delivering('apigateway.amazonaws.com', properties.IntegrationUri, context));
    });
}

/** What AWS's own services need to carry out the template, rare paths such as dead letters included. */
export function wiringNeeds(stack: Stack): Need[] {
  return [
    ...functionNeeds(stack),
    ...stateMachineNeeds(stack),
    ...ruleNeeds(stack),
    ...routeNeeds(stack),
    ...stack
      .all<{ AlarmActions?: string[] }>('AWS::CloudWatch::Alarm')
      .flatMap(({ properties }) => properties.AlarmActions ?? [])
      .map((topic) => delivering('cloudwatch.amazonaws.com', topic)),
    ...stack.all<ScheduleWiring>('AWS::Scheduler::Schedule').flatMap(({ properties }) => scheduleNeeds(properties)),
  ];
}
