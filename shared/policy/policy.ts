import type { Blackout, DeploymentRef, Metric } from '../template/template.ts';

export interface Limits {
  targetsPerRun: number;
  servicePercent: number;
  fleetPercent: number;
  concurrentRuns: number;
  runsPerDay: number;
  faultDurationMs: number;
}

/** `sns` names a topic; the others name a Parameter Store entry that holds the secret address. */
export type Channel = { kind: 'sns'; topicArn: string } | { kind: 'slack' | 'dingtalk' | 'webhook'; parameter: string };

export interface ClusterNetwork {
  subnetIds: string[];
  securityGroupIds: string[];
}

export interface Team {
  concurrentRuns?: number;
  runsPerDay?: number;
  /** IAM roles and users that may touch only this team's apps. */
  principals: string[];
}

/** `squall.yaml` after validation. Plain JSON, shipped with the stack; no template can change it. */
export interface Policy {
  preset: 'production' | 'staging';
  limits: Limits;
  /** A host that has one of these values under the key is never a target. An empty list means any value. */
  protectedTags: Record<string, string[]>;
  /** The EKS clusters that templates may name. */
  clusters: string[];
  /** Where the functions run that must reach a private endpoint. */
  clusterNetwork?: ClusterNetwork;
  /** Besides the four that are always off limits. */
  protectedNamespaces: string[];
  approval: 'other' | 'self';
  adHoc: 'allow' | 'deny';
  /** Roles whose trust policy pins the session name, so that it tells two people apart. */
  pinnedSessionRoles: string[];
  templateLifetimeMs: number;
  leaseTimeoutMs: number;
  /** CloudWatch alarms that pull the kill switch. */
  killAlarms: string[];
  blackouts: Blackout[];
  page?: string;
  channels: Record<string, Channel>;
  metrics: Record<string, Metric>;
  apps: Record<string, { team?: string; deployments: DeploymentRef[]; logGroups: string[]; traceService?: string }>;
  teams: Record<string, Team>;
  databases: Record<string, { host: string; port: number; credentials: string }>;
  audit: { retentionDays: number; mode: 'governance' | 'compliance' };
  opsCenter: boolean;
  /** ARNs of the customer KMS keys that Squall may use to start instances with encrypted volumes. */
  volumeKeys: string[];
}
