import { ACCOUNT, arn, REGION } from './account.ts';

export interface CloudFormationTemplate {
  Resources: Record<string, { Type: string; Properties?: Record<string, unknown> }>;
  Outputs?: Record<string, { Value: unknown }>;
}

export interface Resource<Properties> {
  logicalId: string;
  name: string;
  properties: Properties;
}

/** A synthesised template with every name chosen and every intrinsic function worked out. */
export interface Stack {
  name: string;
  all<Properties>(type: string): Resource<Properties>[];
  outputs: Record<string, string>;
}

interface Naming {
  /** The property that can name the resource. */
  property: string;
  /** `Ref` is the name, unless it is given here. */
  attributes(name: string, endpoint: string): Record<string, string>;
}

const withArn = (property: string, service: string, prefix: string, refIsArn = false): Naming => ({
  property,
  attributes: (name) => {
    const Arn = arn(service, prefix + name);
    return { Arn, TopicArn: Arn, Name: name, [property]: name, Ref: refIsArn ? Arn : name };
  },
});

const NAMINGS: Record<string, Naming> = {
  'AWS::CloudWatch::Alarm': withArn('AlarmName', 'cloudwatch', 'alarm:'),
  'AWS::DynamoDB::Table': withArn('TableName', 'dynamodb', 'table/'),
  'AWS::DynamoDB::GlobalTable': withArn('TableName', 'dynamodb', 'table/'),
  'AWS::Events::Rule': withArn('Name', 'events', 'rule/'),
  'AWS::Lambda::Function': withArn('FunctionName', 'lambda', 'function:'),
  'AWS::Logs::LogGroup': {
    property: 'LogGroupName',
    attributes: (name) => ({ Arn: arn('logs', `log-group:${name}:*`) }),
  },
  'AWS::Scheduler::Schedule': withArn('Name', 'scheduler', 'schedule/default/'),
  'AWS::Scheduler::ScheduleGroup': withArn('Name', 'scheduler', 'schedule-group/'),
  'AWS::SNS::Topic': withArn('TopicName', 'sns', '', true),
  'AWS::SSM::Document': withArn('Name', 'ssm', 'document/'),
  'AWS::SSM::Parameter': withArn('Name', 'ssm', 'parameter/'),
  'AWS::StepFunctions::StateMachine': withArn('StateMachineName', 'states', 'stateMachine:', true),
  'AWS::IAM::Role': { property: 'RoleName', attributes: (name) => ({ Arn: `arn:aws:iam::${ACCOUNT}:role/${name}` }) },
  'AWS::S3::Bucket': { property: 'BucketName', attributes: (name) => ({ Arn: `arn:aws:s3:::${name}` }) },
  'AWS::SQS::Queue': {
    property: 'QueueName',
    attributes: (name, endpoint) => {
      const url = `${endpoint}/${ACCOUNT}/${name}`;
      return { Arn: arn('sqs', name), QueueName: name, QueueUrl: url, Ref: url };
    },
  },
  'AWS::ApiGatewayV2::Api': {
    property: '',
    attributes: (name) => ({ ApiId: name, ApiEndpoint: `https://${name}.execute-api.${REGION}.amazonaws.com` }),
  },
};

export function resolveStack(template: CloudFormationTemplate, stackName: string, endpoint: string): Stack {
  const pseudo: Record<string, string | undefined> = {
    'AWS::AccountId': ACCOUNT,
    'AWS::NoValue': undefined,
    'AWS::Partition': 'aws',
    'AWS::Region': REGION,
    'AWS::StackId': stackArn(stackName),
    'AWS::StackName': stackName,
    'AWS::URLSuffix': 'amazonaws.com',
  };

  function nameOfResource(logicalId: string): string {
    const resource = template.Resources[logicalId];
    if (!resource) throw new Error(`The template refers to ${logicalId}, which the sandbox does not know`);
    const given = resolve(resource.Properties?.[NAMINGS[resource.Type]?.property ?? '']);
    if (typeof given === 'string') return given;
    const generated = `${stackName}-${logicalId}`.slice(-58) + (resource.Properties?.FifoQueue ? '.fifo' : '');
    return resource.Type === 'AWS::S3::Bucket' ? generated.toLowerCase() : generated;
  }

  function attribute(logicalId: string, key = 'Ref'): string | undefined {
    if (logicalId in pseudo) return pseudo[logicalId];
    const name = nameOfResource(logicalId);
    const naming = NAMINGS[template.Resources[logicalId]?.Type ?? ''];
    const attributes: Record<string, string> = { Ref: name, ...naming?.attributes(name, endpoint) };
    if (!(key in attributes)) throw new Error(`The sandbox cannot work out ${logicalId}.${key}`);
    return attributes[key];
  }

  const intrinsics: Record<string, (argument: never) => unknown> = {
    Ref: (logicalId: string) => attribute(logicalId),
    'Fn::GetAtt': ([logicalId, key]: [string, string]) => attribute(logicalId, key),
    'Fn::Join': ([separator, parts]: [string, string[]]) => parts.join(separator),
    'Fn::Select': ([index, items]: [number, unknown[]]) => items[index],
    'Fn::Split': ([separator, text]: [string, string]) => text.split(separator),
    'Fn::Sub': (text: string) =>
      text.replace(/\$\{([\w:]+)(?:\.(\w+))?\}/g, (_, logicalId, key) => attribute(logicalId, key) ?? ''),
  };

  function resolve(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, child]) => [key, resolve(child)] as const);
    const [name = '', argument] = entries.length === 1 ? (entries[0] ?? []) : [];
    if (name !== 'Ref' && !name.startsWith('Fn::')) return Object.fromEntries(entries);
    const intrinsic = intrinsics[name];
    if (!intrinsic) throw new Error(`The sandbox cannot work out ${name}`);
    const result = intrinsic(argument as never);
    const apiHost = /^https:\/\/([\w-]+)\.execute-api\.[\w.-]+/;
    return typeof result === 'string' ? result.replace(apiHost, `${endpoint}/restapis/$1`) : result;
  }

  return {
    name: stackName,
    all: <Properties>(type: string) =>
      Object.entries(template.Resources)
        .filter(([, resource]) => resource.Type === type)
        .map(([logicalId, resource]) => ({
          logicalId,
          name: nameOfResource(logicalId),
          properties: resolve(resource.Properties ?? {}) as Properties,
        })),
    outputs: Object.fromEntries(
      Object.entries(template.Outputs ?? {}).map(([key, { Value }]) => [key, String(resolve(Value))]),
    ),
  };
}

export function stackArn(name: string): string {
  return arn('cloudformation', `stack/${name}/00000000-0000-4000-8000-000000000000`);
}
