import { ArnFormat, type Stack } from 'aws-cdk-lib';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { CfnDocument } from 'aws-cdk-lib/aws-ssm';
import type { ClusterNetwork, Policy } from '../shared/policy/policy.ts';
import { FUNCTIONS, type FunctionName, type ServiceName } from '../shared/stack/functions.ts';
import type { Setting } from '../shared/stack/settings.ts';
import { RECORDINGS_PREFIX } from '../shared/traffic/stored/retention.ts';
import { allow, allowCalled } from './allow.ts';
import type { Documents } from './documents.ts';
import type { Messaging } from './messaging.ts';
import type { Schedules } from './schedules.ts';
import type { Storage } from './storage.ts';

export interface Resources {
  stack: Stack;
  /** Names the state machine, the schedule group and the gauges. */
  name: string;
  policy: Policy;
  /** Kept apart from the policy, which is plain JSON, since these ids may be tokens. */
  clusterNetwork?: ClusterNetwork;
  storage: Storage;
  messaging: Messaging;
  documents: Documents;
  schedules: Schedules;
}

/** What a function must be told, and allowed, to use one service. */
export interface Access {
  settings?: Partial<Record<Setting, string>>;
  allow?: PolicyStatement[];
}

/** Built from the name, since the state machine itself depends on the functions. */
function statesArn({ stack }: Resources, resource: string, resourceName: string): string {
  return stack.formatArn({ service: 'states', resource, resourceName, arnFormat: ArnFormat.COLON_RESOURCE_NAME });
}

function documentArn({ stack }: Resources, name: string): string {
  return stack.formatArn({ service: 'ssm', resource: 'document', resourceName: name });
}

function anyInstance({ stack }: Resources): string {
  return stack.formatArn({ service: 'ec2', resource: 'instance', resourceName: '*' });
}

/**
 * IAM judges the document and the instance separately. A role that could revert on any instance
 * could therefore inject on any, so no function gets two of these.
 */
function sending(resources: Resources, document: CfnDocument, optIns?: string[]): PolicyStatement[] {
  return [
    allow(['ssm:SendCommand'], [documentArn(resources, document.ref)]),
    allow(
      ['ssm:SendCommand'],
      [anyInstance(resources)],
      optIns && { StringEquals: { 'ssm:resourceTag/squall': optIns } },
    ),
  ];
}

const SERVICES: Record<ServiceName, (resources: Resources, name: FunctionName) => Access> = {
  policy: () => ({}),

  gauges: ({ name }) => ({ settings: { SQUALL_DEPLOYMENT: name } }),

  leases: ({ storage: { leaseBucket } }, name) => ({
    settings: { SQUALL_LEASE_BUCKET: leaseBucket.bucketName },
    allow: [
      ...allowCalled(name, ['s3:GetObject', 's3:PutObject'], [leaseBucket.arnForObjects('*')]),
      // Without this, S3 also answers 403 for a key that does not exist.
      ...allowCalled(name, ['s3:ListBucket'], [leaseBucket.bucketArn]),
      ...(name === 'api' ? [allow(['s3:DeleteObject'], [leaseBucket.arnForObjects(`${RECORDINGS_PREFIX}*`)])] : []),
    ],
  }),

  commands: (resources, name) => {
    const { inject, observe, agent, agentSha256, runtimes } = resources.documents;
    return {
      settings: {
        SQUALL_INJECT_DOCUMENT: inject.ref,
        SQUALL_OBSERVE_DOCUMENT: observe.ref,
        SQUALL_AGENT_SHA256: agentSha256,
        SQUALL_AGENT_KEY: agent.s3ObjectKey,
        SQUALL_RUNTIME_X64_KEY: runtimes.x64.s3ObjectKey,
        SQUALL_RUNTIME_ARM64_KEY: runtimes.arm64.s3ObjectKey,
      },
      allow: [
        ...allowCalled(name, ['ssm:ListCommandInvocations', 'ssm:DescribeInstanceInformation'], ['*']),
        ...allowCalled(
          name,
          ['ssm:GetDocument'],
          [documentArn(resources, inject.ref), documentArn(resources, observe.ref)],
        ),
      ],
    };
  },

  launcher: (resources, name) => {
    const { inject, observe, agent, runtimes } = resources.documents;
    // By ending as well as by key, because a run that began before an update keeps to the earlier files.
    const keys = new Set(['*.cjs', '*.tgz', runtimes.x64.s3ObjectKey, runtimes.arm64.s3ObjectKey]);
    const files = [...keys].map((key) => agent.bucket.arnForObjects(key));
    return {
      settings: { SQUALL_HOST_FILES_BUCKET: agent.s3BucketName },
      allow: [
        ...(name === 'hold'
          ? sending(resources, inject, ['inject', 'pods'])
          : sending(resources, observe, ['inject', 'pods', 'observe'])),
        allow(['s3:GetObject'], files),
      ],
    };
  },

  // No tag is needed: taking it off a host in mid-run must not block the revert.
  reverter: (resources) => ({
    settings: { SQUALL_REVERT_DOCUMENT: resources.documents.revert.ref },
    allow: sending(resources, resources.documents.revert),
  }),

  disruptor: (resources) => ({
    allow: [
      allow(['ec2:StopInstances', 'ec2:RebootInstances'], [anyInstance(resources)], {
        StringEquals: { 'aws:ResourceTag/squall': 'inject' },
      }),
      allow(['ec2:DescribeInstances', 'ec2:DescribeVolumes', 'ec2:DescribeInstanceTypes'], ['*']),
      allow(
        ['kms:DescribeKey'],
        [resources.stack.formatArn({ service: 'kms', resource: 'key/*' }), ...resources.policy.volumeKeys],
      ),
    ],
  }),

  // The document goes to whichever instances the function may already send to. `hold` only reads boot ids.
  restorer: (resources, name) => {
    const { bootId } = resources.documents;
    const { volumeKeys } = resources.policy;
    const starting = [
      allow(['ec2:StartInstances'], [anyInstance(resources)]),
      ...(volumeKeys.length > 0
        ? [allow(['kms:CreateGrant'], volumeKeys, { Bool: { 'kms:GrantIsForAWSResource': 'true' } })]
        : []),
    ];
    return {
      settings: { SQUALL_BOOT_ID_DOCUMENT: bootId.ref },
      allow: [allow(['ssm:SendCommand'], [documentArn(resources, bootId.ref)]), ...(name === 'hold' ? [] : starting)],
    };
  },

  // `hold` may already send to the instances that it injects into.
  listenerReader: (resources, name) => {
    const { listeners } = resources.documents;
    return {
      settings: { SQUALL_LISTENERS_DOCUMENT: listeners.ref },
      allow:
        name === 'hold'
          ? [allow(['ssm:SendCommand'], [documentArn(resources, listeners.ref)])]
          : sending(resources, listeners, ['inject']),
    };
  },

  // The API's role may already send to any instance, for reverts.
  inspector: (resources) => ({
    settings: { SQUALL_INSPECT_DOCUMENT: resources.documents.inspect.ref },
    allow: [allow(['ssm:SendCommand'], [documentArn(resources, resources.documents.inspect.ref)])],
  }),

  // What the role may do inside a cluster comes with its access entry.
  kubernetes: ({ stack, policy: { clusters } }) => {
    const arns = clusters.map((resourceName) => stack.formatArn({ service: 'eks', resource: 'cluster', resourceName }));
    return { allow: arns.length > 0 ? [allow(['eks:DescribeCluster'], arns)] : [] };
  },

  fleet: () => ({ allow: [allow(['ec2:DescribeInstances'], ['*'])] }),

  executions: (resources, name) => {
    const stateMachine = statesArn(resources, 'stateMachine', resources.name);
    return {
      settings: { SQUALL_STATE_MACHINE_ARN: stateMachine },
      allow: [
        allow(['states:StartExecution'], [stateMachine]),
        ...allowCalled(name, ['states:DescribeExecution'], [statesArn(resources, 'execution', `${resources.name}:*`)]),
      ],
    };
  },

  metrics: ({ stack }) => ({
    allow: [
      // DescribeAlarms leaves out composite alarms under any narrower resource.
      allow(['cloudwatch:GetMetricData', 'cloudwatch:DescribeAlarms'], ['*']),
      allow(
        ['aps:QueryMetrics'],
        [stack.formatArn({ service: 'aps', region: '*', resource: 'workspace', resourceName: '*' })],
      ),
    ],
  }),

  outbox: ({ stack, messaging: { notices } }, name) => ({
    settings: { SQUALL_NOTICE_QUEUE_URL: notices.queueUrl },
    allow: [
      allow(['sqs:SendMessage'], [notices.queueArn]),
      ...allowCalled(
        name,
        ['events:PutEvents'],
        [stack.formatArn({ service: 'events', resource: 'event-bus/default' })],
        {
          StringEquals: { 'events:source': 'squall' },
        },
      ),
    ],
  }),

  schedules: ({ stack, schedules: { group, role }, messaging }) => ({
    settings: {
      SQUALL_SCHEDULE_GROUP: group.ref,
      SQUALL_SCHEDULER_ROLE_ARN: role.roleArn,
      SQUALL_TRIGGER_QUEUE_ARN: messaging.triggers.queueArn,
      SQUALL_DEAD_LETTER_QUEUE_ARN: messaging.deadLetters.queueArn,
    },
    allow: [
      allow(
        ['scheduler:CreateSchedule', 'scheduler:UpdateSchedule', 'scheduler:DeleteSchedule'],
        [stack.formatArn({ service: 'scheduler', resource: 'schedule', resourceName: `${group.ref}/*` })],
      ),
      allow(['iam:PassRole'], [role.roleArn], { StringEquals: { 'iam:PassedToService': 'scheduler.amazonaws.com' } }),
    ],
  }),

  // The API verifies and the others seal; neither can do the other's part.
  vault: ({ storage: { auditBucket } }, name) => ({
    settings: { SQUALL_AUDIT_BUCKET: auditBucket.bucketName },
    allow:
      name !== 'api'
        ? [allow(['s3:PutObject'], [auditBucket.arnForObjects('*')])]
        : [
            allow(['s3:GetObjectVersion'], [auditBucket.arnForObjects('*')]),
            allow(['s3:ListBucketVersions'], [auditBucket.bucketArn]),
          ],
  }),

  // An item has no ARN until it exists, and an account's first one makes OpsCenter's service-linked role.
  opsCenter: ({ stack, policy }, name) => ({
    allow: policy.opsCenter
      ? [
          ...allowCalled(name, ['ssm:CreateOpsItem'], ['*']),
          allow(['ssm:UpdateOpsItem'], [stack.formatArn({ service: 'ssm', resource: 'opsitem', resourceName: '*' })]),
          allow(['iam:CreateServiceLinkedRole'], ['*'], {
            StringEquals: { 'iam:AWSServiceName': 'ssm.amazonaws.com' },
          }),
        ]
      : [],
  }),

  // Templates name calendars too, so the stack cannot know them all.
  calendars: (resources) => ({ allow: [allow(['ssm:GetCalendarState'], [documentArn(resources, '*')])] }),
};

function tableAccess({ storage: { table } }: Resources, name: FunctionName): Access {
  const settings = { SQUALL_TABLE: table.tableName };
  const actions = ['dynamodb:GetItem', 'dynamodb:PutItem'];
  // It talks to outside servers, so it keeps to its receipts and cannot forge an approval or a plan.
  if (name === 'notify') {
    const receipts = { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['notice#*'] } };
    return { settings, allow: [allow(actions, [table.tableArn], receipts)] };
  }
  return {
    settings,
    allow: allowCalled(name, [...actions, 'dynamodb:DeleteItem', 'dynamodb:Query'], [table.tableArn]),
  };
}

function channelAccess({ stack, policy, messaging: { topic } }: Resources): Access {
  const channels = Object.values(policy.channels);
  const topics = channels.flatMap((channel) => (channel.kind === 'sns' ? [channel.topicArn] : []));
  const parameters = channels
    .flatMap((channel) => (channel.kind === 'sns' ? [] : [channel.parameter.replace(/^\//, '')]))
    .map((resourceName) => stack.formatArn({ service: 'ssm', resource: 'parameter', resourceName }));
  return {
    settings: { SQUALL_TOPIC_ARN: topic.topicArn },
    allow: [
      allow(['sns:Publish'], [topic.topicArn, ...topics]),
      ...(parameters.length > 0 ? [allow(['ssm:GetParameter'], parameters)] : []),
    ],
  };
}

function deadLetterAccess({ messaging: { deadLetters } }: Resources): Access {
  return {
    settings: { SQUALL_DEAD_LETTER_QUEUE_URL: deadLetters.queueUrl },
    allow: [allow(['sqs:SendMessage'], [deadLetters.queueArn])],
  };
}

export function accessOf(name: FunctionName, resources: Resources): Access[] {
  return [
    tableAccess(resources, name),
    ...FUNCTIONS[name].services.map((service) => SERVICES[service](resources, name)),
    ...(name === 'notify' ? [channelAccess(resources)] : []),
    ...(name === 'notify' || name === 'admit' ? [deadLetterAccess(resources)] : []),
  ];
}
