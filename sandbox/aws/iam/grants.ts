import { nameOf } from '../account.ts';
import type { Stack } from '../stack.ts';

type Many = string | string[];

/** By operator, then by key. */
export type Condition = Record<string, Record<string, Many>>;

/** One principal, action and resource of a policy statement. The last two may hold wildcards. */
export interface Grant {
  effect: 'Allow' | 'Deny';
  /** A role's name, a service such as `events.amazonaws.com`, or `*`. */
  principal: string;
  action: string;
  resource: string;
  condition?: Condition;
}

interface Statement {
  Effect: Grant['effect'];
  Principal?: { AWS?: Many; Service?: Many };
  Action: Many;
  Resource?: Many;
  Condition?: Condition;
}

interface Document {
  Statement: Statement[];
}

interface Permission {
  Action: string;
  FunctionName: string;
  Principal: string;
  SourceArn?: string;
}

const KNOWN_PARTS = new Set(['Sid', 'Effect', 'Principal', 'Action', 'Resource', 'Condition']);
const RESOURCE_POLICIES = ['AWS::S3::BucketPolicy', 'AWS::SNS::TopicPolicy', 'AWS::SQS::QueuePolicy'];

function grantsIn({ Statement }: Document, owner: { principals?: string[]; resource?: string } = {}): Grant[] {
  return Statement.flatMap((statement) => {
    const unknown = Object.keys(statement).find((part) => !KNOWN_PARTS.has(part));
    if (unknown) throw new Error(`The sandbox cannot judge a policy that has ${unknown}`);
    const { Effect: effect, Principal = {}, Action, Resource = owner.resource ?? [], Condition: condition } = statement;
    return (owner.principals ?? Object.values(Principal).flat().map(nameOf)).flatMap((principal) =>
      [Action]
        .flat()
        .flatMap((action) => [Resource].flat().map((resource) => ({ effect, principal, action, resource, condition }))),
    );
  });
}

/** Everything that the stack's identity, resource and trust policies say. */
export function grantsOf(stack: Stack): Grant[] {
  const attached = ['AWS::IAM::Policy', 'AWS::IAM::ManagedPolicy']
    .flatMap((type) => stack.all<{ PolicyDocument: Document; Roles?: string[] }>(type))
    .flatMap(({ logicalId, properties: { PolicyDocument, Roles } }) => {
      // The policies for people are attached to no role, so the sandbox gives each a role of its own name.
      const forPeople = logicalId.toLowerCase().match(/viewer|operator|approver/g) ?? [];
      return grantsIn(PolicyDocument, { principals: Roles ?? forPeople });
    });
  const onResources = RESOURCE_POLICIES.flatMap((type) => stack.all<{ PolicyDocument: Document }>(type)).flatMap(
    ({ properties }) => grantsIn(properties.PolicyDocument),
  );
  const trusts = stack
    .all<{ AssumeRolePolicyDocument: Document }>('AWS::IAM::Role')
    .flatMap(({ name, properties }) =>
      grantsIn(properties.AssumeRolePolicyDocument, { resource: `arn:aws:iam::*:role/${name}` }),
    );
  const permissions = stack.all<Permission>('AWS::Lambda::Permission').map(
    ({ properties: { Action, FunctionName, Principal, SourceArn } }): Grant => ({
      effect: 'Allow',
      principal: Principal,
      action: Action,
      resource: FunctionName,
      condition: SourceArn ? { ArnLike: { 'aws:SourceArn': SourceArn } } : undefined,
    }),
  );
  return [...attached, ...onResources, ...trusts, ...permissions];
}
