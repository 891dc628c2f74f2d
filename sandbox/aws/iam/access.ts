import type { Hosts } from '../../hosts/client.ts';
import { nameOf } from '../account.ts';
import type { Caller } from '../identity.ts';
import { AwsError, type Call } from '../service.ts';
import type { Stack } from '../stack.ts';
import { grantsOf } from './grants.ts';
import { type Denial, denialText, judgeBy, type Need } from './judge.ts';
import { type ScheduleWiring, scheduleNeeds, wiringNeeds } from './wiring.ts';

export interface Ruling {
  needs?: Need[];
  denial?: Denial;
}

export type CheckAccess = (caller: Caller, service: string, call: Call) => Promise<Ruling>;

/** Where IAM's name differs from the signature's and the API's. */
const RENAMED: Record<string, string> = {
  'sqs:SendMessageBatch': 'sqs:SendMessage',
  'sqs:DeleteMessageBatch': 'sqs:DeleteMessage',
  'sns:PublishBatch': 'sns:Publish',
};
const OPEN_TO_ALL = /^(sandbox:|sts:GetCallerIdentity$)/;

const DENIAL_CODES: Record<string, string> = {
  ec2: 'UnauthorizedOperation',
  monitoring: 'AccessDenied',
  s3: 'AccessDenied',
  sns: 'AuthorizationError',
  sqs: 'AccessDenied',
};

export function accessDenied(service: string, denial: Denial): AwsError {
  return new AwsError(DENIAL_CODES[service] ?? 'AccessDeniedException', denialText(denial), 403);
}

/**
 * Holds the stack's roles to its policies, and so too the roles `viewer`, `operator` and `approver`.
 * Anyone else is an administrator. Throws if the template's own wiring lacks a permission.
 */
export function stackAccess(stack: Stack, hosts: Pick<Hosts, 'list'>): CheckAccess {
  const grants = grantsOf(stack);
  const judge = judgeBy(grants);
  const roles = stack.all('AWS::IAM::Role').map(({ name }) => name);
  const held = new Set([...roles, ...grants.map(({ principal }) => principal)]);
  const firstDenial = (needs: Need[]): Denial | undefined => needs.map(judge.deny).find(Boolean);

  const unwired = firstDenial(wiringNeeds(stack));
  if (unwired) throw new Error(`On AWS the stack would not work: ${denialText(unwired)}`);

  /** The condition keys of each of the call's resources. */
  async function contextsOf(service: string, { resources, input }: Call): Promise<Need['context'][]> {
    if (service === 'events') {
      const { Entries = [] } = input as { Entries?: { Source?: string }[] };
      return Entries.map(({ Source = '' }) => ({ 'events:source': Source }));
    }
    if (service === 'dynamodb') {
      const { Key, Item = Key } = input as Record<string, { pk?: { S: string } } | undefined>;
      return Item?.pk ? [{ 'dynamodb:LeadingKeys': Item.pk.S }] : [];
    }
    if (!resources.some((resource) => resource.startsWith('arn:aws:ec2:'))) return [];
    const tags = new Map((await hosts.list()).map((host) => [host.id, Object.entries(host.tags)]));
    const prefixes = ['aws:ResourceTag', service === 'ssm' ? 'ssm:resourceTag' : 'ec2:ResourceTag'];
    return resources.map((resource) =>
      Object.fromEntries(
        prefixes.flatMap((prefix) => tags.get(nameOf(resource))?.map(([key, tag]) => [`${prefix}/${key}`, tag]) ?? []),
      ),
    );
  }

  return async ({ role: principal }, service, call) => {
    const prefix = service === 'monitoring' ? 'cloudwatch' : service;
    const asked = `${prefix}:${call.action}`;
    if (!principal?.split('+').some((role) => held.has(role)) || OPEN_TO_ALL.test(asked)) return {};
    const contexts = await contextsOf(service, call);
    const needs = [
      ...call.resources.map((resource, n) => ({
        principal,
        action: RENAMED[asked] ?? asked,
        resource,
        context: contexts[n],
      })),
      ...(call.implied ?? []).map(({ action, resource }) => ({ principal, action: `${prefix}:${action}`, resource })),
      ...(/^scheduler:(Create|Update)Schedule$/.test(asked) ? savingSchedule(principal, call.input) : []),
    ];
    return { needs, denial: firstDenial(needs) };
  };
}

function savingSchedule(principal: string, input: unknown): Need[] {
  const schedule = input as ScheduleWiring;
  const context = { 'iam:PassedToService': 'scheduler.amazonaws.com' };
  return [
    { principal, action: 'iam:PassRole', resource: schedule.Target.RoleArn, context },
    ...scheduleNeeds(schedule),
  ];
}
