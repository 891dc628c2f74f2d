import { readFileSync, statSync } from 'node:fs';
import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EventBridgeClient, PutRuleCommand, PutTargetsCommand } from '@aws-sdk/client-eventbridge';
import * as s3 from '@aws-sdk/client-s3';
import { CreateScheduleCommand, CreateScheduleGroupCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { CreateStateMachineCommand, SFNClient } from '@aws-sdk/client-sfn';
import { CreateTopicCommand, SNSClient } from '@aws-sdk/client-sns';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import { CreateDocumentCommand, SSMClient } from '@aws-sdk/client-ssm';
import { nameOf } from '../../sandbox/aws/account.ts';

/** By resource type, in the order of their dependencies. The template's properties are nearly the API's. */
const LOADERS = {
  'DynamoDB::Table': (aws, TableName, { KeySchema, AttributeDefinitions, BillingMode }) =>
    new DynamoDBClient(aws).send(new CreateTableCommand({ TableName, KeySchema, AttributeDefinitions, BillingMode })),

  async 'S3::Bucket'(aws, Bucket, { ObjectLockEnabled, ObjectLockConfiguration }) {
    const client = new s3.S3Client({ ...aws, forcePathStyle: true });
    await client.send(new s3.CreateBucketCommand({ Bucket, ObjectLockEnabledForBucket: ObjectLockEnabled }));
    if (!ObjectLockEnabled) return;
    await client.send(new s3.PutObjectLockConfigurationCommand({ Bucket, ObjectLockConfiguration }));
  },

  'SQS::Queue'(aws, QueueName, properties) {
    const attributes = Object.entries(properties).map(([name, value]) => [name, JSON.stringify(value)]);
    return new SQSClient(aws).send(new CreateQueueCommand({ QueueName, Attributes: Object.fromEntries(attributes) }));
  },

  'SNS::Topic': (aws, Name) => new SNSClient(aws).send(new CreateTopicCommand({ Name })),

  'SSM::Document': (aws, Name, { Content, DocumentType }) =>
    new SSMClient(aws).send(
      new CreateDocumentCommand({ Name, DocumentType, DocumentFormat: 'JSON', Content: JSON.stringify(Content) }),
    ),

  'StepFunctions::StateMachine': (aws, name, { DefinitionString: definition, RoleArn: roleArn }) =>
    new SFNClient(aws).send(new CreateStateMachineCommand({ name, definition, roleArn })),

  'Scheduler::ScheduleGroup': (aws, Name) => new SchedulerClient(aws).send(new CreateScheduleGroupCommand({ Name })),

  'Scheduler::Schedule': (aws, Name, properties) =>
    new SchedulerClient(aws).send(new CreateScheduleCommand({ ...properties, Name })),

  async 'Events::Rule'(aws, Name, { EventPattern, ScheduleExpression, Targets }) {
    const client = new EventBridgeClient(aws);
    await client.send(new PutRuleCommand({ Name, ScheduleExpression, EventPattern: JSON.stringify(EventPattern) }));
    // The emulator does not have the functions.
    const queues = Targets.filter(({ Arn }) => Arn.startsWith('arn:aws:sqs:'));
    if (queues.length > 0) await client.send(new PutTargetsCommand({ Rule: Name, Targets: queues }));
  },
};

async function upload(aws, files) {
  const client = new s3.S3Client({ ...aws, forcePathStyle: true, requestChecksumCalculation: 'WHEN_REQUIRED' });
  for (const [place, file] of files) {
    if (!statSync(file).isFile()) continue;
    const [Bucket, Key] = place.split('/');
    await client.send(new s3.CreateBucketCommand({ Bucket }));
    await client.send(new s3.PutObjectCommand({ Bucket, Key, Body: readFileSync(file) }));
  }
}

/**
 * Makes a resolved stack's resources, but for its functions and roles, in an emulator whose CloudFormation cannot.
 * A stack of the same name holds the outputs, so that the command line finds them.
 */
export async function loadStack(aws, stack, files, topicArns) {
  for (const [type, load] of Object.entries(LOADERS)) {
    for (const { name, properties } of stack.all(`AWS::${type}`)) await load(aws, name, properties);
  }
  for (const topicArn of topicArns) await LOADERS['SNS::Topic'](aws, nameOf(topicArn));
  await upload(aws, files);
  const Outputs = Object.fromEntries(Object.entries(stack.outputs).map(([key, Value]) => [key, { Value }]));
  const TemplateBody = JSON.stringify({ Resources: { Filler: { Type: 'AWS::SNS::Topic', Properties: {} } }, Outputs });
  await new CloudFormationClient(aws).send(new CreateStackCommand({ StackName: stack.name, TemplateBody }));
}
