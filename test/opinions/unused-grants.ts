/** Why a grant is there although no recorded call and no call site may ask for it. Patterns match `grantText`. */
export const REASONS: [RegExp, string][] = [
  [/^(viewer|operator|approver) /, 'For people. test/governance/access.test.ts tries every route under each.'],
  [
    / sqs:(GetQueueUrl|GetQueueAttributes|ChangeMessageVisibility) /,
    'The CDK adds these to a rule target or a poller.',
  ],
  [/ ec2:(\w+NetworkInterfaces?|DescribeSubnets|\w+PrivateIpAddresses) /, 'Lambda itself uses these to join a VPC.'],
  [/ eks:DescribeCluster /, 'Whichever function first needs a cluster asks where it is.'],
  [/^(hold|observe|orchestrate) aps:QueryMetrics /, 'The sandbox has no Amazon Managed Prometheus.'],
  [/^hold kms:DescribeKey /, "Asked before stopping an instance with an encrypted volume; the sandbox's have none."],
  [/ kms:CreateGrant /, 'EC2 uses it, as the caller, to start an instance with an encrypted volume.'],
  [/ iam:CreateServiceLinkedRole /, "OpsCenter uses it, as the caller, for an account's first item."],
  [/^(hold|observe) s3:GetObject cdk-\S+\.tgz$/, "The hosts' runtime, which a sandbox's hosts already have."],
  [
    /^(api|kill|sweeper) (ec2:(Start|Describe)Instances|ssm:SendCommand document\/BootId)/,
    "They run `settle`'s code when it is they who stop a run, so they too may have to start an instance again.",
  ],
];
