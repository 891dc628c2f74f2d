import { blackoutShape } from '../template/blackouts.ts';
import { part, parts, required, value, values } from '../template/document/shape.ts';
import { clusterName, namespaceName } from '../template/kubernetes.ts';
import { metricShape } from '../template/metrics.ts';
import { name } from '../template/names.ts';
import { deploymentShape } from '../template/triggers.ts';
import {
  choice,
  count,
  DAY,
  durationBetween,
  flag,
  MINUTE,
  matching,
  percentBetween,
  port,
  SECOND,
} from '../units/index.ts';

const share = percentBetween(0.01, 100);
const parameter = matching(
  /^(\/[\w.-]+){1,15}$|^[\w.-]+$/,
  'the name of the Parameter Store entry that holds the secret, such as /squall/oncall',
);
const topic = matching(
  /^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]{1,256}$/,
  "a standard topic's ARN, such as arn:aws:sns:us-east-1:123456789012:oncall",
);
const principal = matching(
  /^(arn:[\w-]+:iam::\d{12}:(role|user)\/[\w+=,.@/-]+|[\w+=,.@-]{1,64})$/,
  'the name or ARN of an IAM role or user',
);

const kmsKey = matching(
  /^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/,
  "a key's ARN, not an alias, such as arn:aws:kms:us-east-1:123456789012:key/ID",
);

const quotaShape = {
  'concurrent-runs': value(count(1, 1000), 'The most live runs'),
  'runs-per-day': value(count(1, 1_000_000), 'The most runs in a day'),
};

export const limitsShape = {
  'targets-per-run': value(count(1, 10_000), 'The most hosts or pods in one run'),
  'service-percent': value(share, 'The largest share of one service that is faulted at once'),
  'fleet-percent': value(share, 'The largest share of the fleet, across all live runs'),
  ...quotaShape,
  'fault-duration': value(durationBetween(SECOND, DAY), 'The longest fault'),
};

export const channelShape = {
  sns: value(topic, "A topic's ARN"),
  slack: value(parameter, "The Parameter Store entry that holds Slack's webhook address"),
  dingtalk: value(parameter, "The Parameter Store entry that holds DingTalk's webhook address"),
  webhook: value(parameter, 'The Parameter Store entry that holds the address'),
};

export const appShape = {
  team: value(name, "The team whose quotas the app's runs count against"),
  deployments: parts({ keys: deploymentShape }, 'What deploys the app; no run starts during a deployment'),
  'log-groups': values(name, "The app's CloudWatch log groups"),
  'trace-service': value(name, "The app's service name in X-Ray"),
};

export const teamShape = {
  ...quotaShape,
  principals: values(principal, "IAM roles and users that may touch only this team's apps"),
};

export const databaseShape = {
  host: required(value(matching(/^[\w.-]{1,253}$/, 'a host name, with no port'), "The database's host name")),
  port: value(port, 'Default 3306'),
  credentials: required(value(parameter, 'The Parameter Store entry that holds the credentials')),
};

export const auditShape = {
  retention: value(durationBetween(DAY, 3650 * DAY), 'How long the audit copy is locked, in whole days; default 365d'),
  mode: value(choice(['governance', 'compliance']), "Object Lock's mode; default governance"),
};

export const clusterNetworkShape = {
  subnets: required(
    values(
      matching(/^subnet-[0-9a-f]{8,17}$/, "a subnet's id, such as subnet-0123abcd"),
      'Private subnets with a route to the clusters and to AWS',
    ),
  ),
  'security-groups': required(
    values(
      matching(/^sg-[0-9a-f]{8,17}$/, "a security group's id, such as sg-0123abcd"),
      "Groups that the clusters' endpoints let in",
    ),
  ),
};

export const policyShape = {
  preset: value(choice(['production', 'staging']), 'The default limits; default production'),
  limits: part({ keys: limitsShape }, "Overrides the preset's limits"),
  'protected-tags': part(
    { named: { list: { value: name } } },
    'Hosts and pods with these tag or label values are never targets; an empty list means any value',
  ),
  clusters: values(clusterName, 'The EKS clusters that templates may name'),
  'cluster-network': part({ keys: clusterNetworkShape }, 'Where Squall runs to reach private cluster endpoints'),
  'protected-namespaces': values(namespaceName, 'Never targets, like kube-system, kube-public, monitoring and logging'),
  approval: value(choice(['other', 'self']), 'Who approves a template: other than its editor (the default), or self'),
  'ad-hoc': value(choice(['allow', 'deny']), 'Whether unapproved files may be run; default allow'),
  'pinned-session-roles': values(principal, 'Roles whose trust policy pins the session name'),
  'template-lifetime': value(
    durationBetween(MINUTE, 3650 * DAY),
    'How long a template runs before it needs renewing; default 90d',
  ),
  'lease-timeout': value(
    durationBetween(4 * SECOND, MINUTE),
    'A host undoes its fault after this long without a renewal; default 8s',
  ),
  'kill-alarms': values(name, 'CloudWatch alarms that pull the kill switch'),
  blackouts: parts({ keys: blackoutShape }, 'Times when nothing runs'),
  page: value(name, "The channel for Squall's own alarms; nothing runs unattended without it"),
  channels: part({ named: { keys: channelShape } }, 'Where notices can go'),
  metrics: part({ named: { keys: metricShape } }, 'Metrics that templates may name'),
  apps: part({ named: { keys: appShape } }, 'What is known of each app'),
  teams: part({ named: { keys: teamShape } }, 'Quotas and principals by team'),
  databases: part({ named: { keys: databaseShape } }, 'Databases that opt in'),
  audit: part({ keys: auditShape }, 'Object Lock on the audit copy'),
  'volume-keys': values(kmsKey, 'Customer KMS keys that Squall may use to start instances after ec2-stop'),
  'ops-center': value(flag, 'Also files findings as OpsCenter items; default false'),
};
