import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { FunctionName } from '../shared/stack/functions.ts';

type Conditions = Record<string, unknown>;

/** Actions that some users of a service never call. A test holds these lists to each function's code. */
const CALLERS: Record<string, FunctionName[]> = {
  'dynamodb:DeleteItem': ['api', 'orchestrate', 'settle', 'sweeper'],
  'events:PutEvents': ['api', 'settle', 'sweeper'],
  's3:GetObject': ['api', 'orchestrate', 'hold', 'observe', 'settle', 'kill', 'sweeper'],
  's3:ListBucket': ['api', 'orchestrate', 'hold', 'observe', 'settle', 'kill', 'sweeper'],
  'ssm:CreateOpsItem': ['settle', 'sweeper'],
  'ssm:DescribeInstanceInformation': ['admit', 'api', 'orchestrate'],
  'ssm:GetDocument': ['orchestrate', 'settle', 'sweeper'],
  'ssm:ListCommandInvocations': ['api', 'orchestrate', 'hold', 'observe', 'settle', 'kill', 'sweeper'],
  'states:DescribeExecution': ['sweeper'],
};

export function allow(actions: string[], resources: string[], conditions?: Conditions): PolicyStatement {
  return new PolicyStatement({ actions, resources, conditions });
}

/** Allows those of the actions that this function calls. */
export function allowCalled(
  name: FunctionName,
  actions: string[],
  resources: string[],
  conditions?: Conditions,
): PolicyStatement[] {
  const called = actions.filter((action) => CALLERS[action]?.includes(name) ?? true);
  return called.length > 0 ? [allow(called, resources, conditions)] : [];
}
