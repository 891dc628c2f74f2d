import { readBlackouts } from '../template/blackouts.ts';
import { Entry } from '../template/document/entry.ts';
import { Report } from '../template/document/report.ts';
import { defined, oneOf, readFields, readNamed } from '../template/document/shape.ts';
import { readMetric } from '../template/metrics.ts';
import { name, unknownName } from '../template/names.ts';
import type { Problem } from '../template/problem.ts';
import type { SourceFile } from '../template/source-file.ts';
import { alarmName, deploymentShape, toDeployment } from '../template/triggers.ts';
import { DAY, nearest } from '../units/index.ts';
import { defaultPolicy } from './defaults.ts';
import type { Channel, ClusterNetwork, Limits, Policy, Team } from './policy.ts';
import {
  appShape,
  auditShape,
  channelShape,
  clusterNetworkShape,
  databaseShape,
  limitsShape,
  policyShape,
  teamShape,
} from './shapes.ts';

/** A squall.yaml, or everything that is wrong with it. One that holds only comments means the defaults. */
export function parsePolicy(source: SourceFile): { policy?: Policy; problems: Problem[] } {
  const report = new Report(source);
  const [tree = { offset: 0, value: null }, second] = report.documents;
  if (second) new Entry(report, second).fail('a policy is one document', 'Remove the line of --- and merge the two.');
  // A file that was emptied by mistake would drop its blackouts and protections in silence.
  if (source.text.trim() === '')
    new Entry(report, tree).fail('the file is empty', 'Restore it or, for the defaults, write "preset: production".');
  const policy = readPolicy(new Entry(report, tree));
  return report.errors.length === 0 ? { policy, problems: [] } : { problems: report.problems(report.errors) };
}

function readPolicy(root: Entry): Policy {
  const fields = readFields(root, policyShape);
  const defaults = defaultPolicy(fields.preset);
  const channelNames = fields.channels.pairs().map(([key]) => key);
  if (fields.page && !channelNames.includes(fields.page))
    unknownName(root.at('page'), 'channel', channelNames, 'under "channels"');
  const teams = readNamed(fields.teams, readTeam);
  return defined<Policy>({
    preset: defaults.preset,
    limits: { ...defaults.limits, ...readLimits(fields.limits) },
    protectedTags: readNamed(fields['protected-tags'], readProtectedValues),
    clusters: [...new Set(fields.clusters)],
    clusterNetwork: fields['cluster-network'].present ? readClusterNetwork(fields['cluster-network']) : undefined,
    protectedNamespaces: fields['protected-namespaces'],
    approval: fields.approval ?? defaults.approval,
    adHoc: fields['ad-hoc'] ?? defaults.adHoc,
    pinnedSessionRoles: fields['pinned-session-roles'],
    templateLifetimeMs: fields['template-lifetime'] ?? defaults.templateLifetimeMs,
    leaseTimeoutMs: fields['lease-timeout'] ?? defaults.leaseTimeoutMs,
    killAlarms: fields['kill-alarms'].map(alarmName),
    blackouts: fields.blackouts.flatMap((entry) => readBlackouts(entry, 'UTC')),
    page: fields.page,
    channels: readNamed(fields.channels, readChannel),
    metrics: readNamed(fields.metrics, readMetric),
    apps: readNamed(fields.apps, (entry) => readApp(entry, Object.keys(teams))),
    teams,
    databases: readNamed(fields.databases, (entry) => {
      const { host = '', port = 3306, credentials = '' } = readFields(entry, databaseShape);
      return { host, port, credentials };
    }),
    audit: { ...defaults.audit, ...readAudit(fields.audit) },
    opsCenter: fields['ops-center'] ?? defaults.opsCenter,
    volumeKeys: fields['volume-keys'],
  });
}

function readClusterNetwork(entry: Entry): ClusterNetwork {
  const fields = readFields(entry, clusterNetworkShape);
  for (const list of [entry.at('subnets'), entry.at('security-groups')]) {
    if (list.present && list.items().length === 0) list.fail('the list is empty', 'Name at least one.');
  }
  return { subnetIds: fields.subnets, securityGroupIds: fields['security-groups'] };
}

function readLimits(entry: Entry): Partial<Limits> {
  const fields = readFields(entry, limitsShape);
  return defined({
    targetsPerRun: fields['targets-per-run'],
    servicePercent: fields['service-percent'],
    fleetPercent: fields['fleet-percent'],
    concurrentRuns: fields['concurrent-runs'],
    runsPerDay: fields['runs-per-day'],
    faultDurationMs: fields['fault-duration'],
  });
}

function readProtectedValues(entry: Entry): string[] {
  const values = entry.items().flatMap((item) => {
    // Taken as plain text, db-* would protect nothing.
    if (item.text !== '*' && item.text?.includes('*'))
      item.fail('values are matched exactly', 'List each value, or write "*" for any.');
    return item.parse(name) ?? [];
  });
  return values.includes('*') ? [] : values;
}

function readChannel(entry: Entry): Channel | undefined {
  const fields = readFields(entry, channelShape);
  const kind = oneOf(entry, ['sns', 'slack', 'dingtalk', 'webhook'], 'Write one such as slack: /squall/oncall.');
  const address = kind && fields[kind];
  if (!kind || !address) return undefined;
  return kind === 'sns' ? { kind, topicArn: address } : { kind, parameter: address };
}

function readApp(entry: Entry, teams: string[]): Policy['apps'][string] {
  const fields = readFields(entry, appShape);
  // A team needs no entry under `teams`, but a near miss would escape that team's quotas unnoticed.
  const meant = fields.team && !teams.includes(fields.team) && nearest(fields.team, teams);
  if (meant) entry.at('team').fail('unknown team', `Did you mean "${meant}"? If not, add it under "teams".`);
  return defined({
    team: fields.team,
    deployments: fields.deployments.flatMap((one) => toDeployment(one, readFields(one, deploymentShape)) ?? []),
    logGroups: fields['log-groups'],
    traceService: fields['trace-service'],
  });
}

function readTeam(entry: Entry): Team {
  const fields = readFields(entry, teamShape);
  return defined({
    concurrentRuns: fields['concurrent-runs'],
    runsPerDay: fields['runs-per-day'],
    principals: fields.principals,
  });
}

function readAudit(entry: Entry): Partial<Policy['audit']> {
  const { retention, mode } = readFields(entry, auditShape);
  if (retention && retention % DAY !== 0)
    entry.at('retention').fail('Object Lock counts whole days', 'Round it, such as 30d.');
  return defined({ retentionDays: retention && retention / DAY, mode });
}
