import { Token } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import type { Role } from 'aws-cdk-lib/aws-iam';
import type { CfnFunction, Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { Policy } from '../shared/policy/policy.ts';
import { FUNCTIONS, type FunctionName, type ServiceName } from '../shared/stack/functions.ts';
import { clusterName } from '../shared/template/kubernetes.ts';
import type { Resources } from './access.ts';
import { allow } from './allow.ts';

/** What Lambda itself needs to join a VPC. It demands them on every resource. */
const NETWORKING = [
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

const servicesOf = (name: FunctionName): readonly ServiceName[] => FUNCTIONS[name].services;

export function withClusters(policy: Policy, names: string[] = []): Policy {
  const bad = names.find((name) => Token.isUnresolved(name) || clusterName.safeParse(name).data !== name);
  if (bad !== undefined) {
    throw new Error(
      `"${bad}" is not a cluster's name. Templates use it, so give the name itself, not an ARN or a token.`,
    );
  }
  return { ...policy, clusters: [...new Set([...policy.clusters, ...names])] };
}

/** The kill switch never joins a VPC, whose NAT could fail with it. `settle` and the sweeper then uncordon for it. */
export function reachesClusters(name: FunctionName, { policy, clusterNetwork }: Resources): boolean {
  return policy.clusters.length > 0 && servicesOf(name).includes('kubernetes') && !(clusterNetwork && name === 'kill');
}

/** The groups that rbac.yaml binds. Only the function that injects may evict. */
function groupsOf(name: FunctionName): string[] {
  const has = (service: ServiceName): boolean => servicesOf(name).includes(service);
  return ['squall:read', ...(has('restorer') ? ['squall:cordon'] : []), ...(has('disruptor') ? ['squall:evict'] : [])];
}

export function grantClusters(lambda: Lambda, role: Role, name: FunctionName, resources: Resources): void {
  for (const cluster of resources.policy.clusters) {
    const entry = { clusterName: cluster, principalArn: role.roleArn, kubernetesGroups: groupsOf(name) };
    new CfnAccessEntry(lambda.node.scope ?? lambda, `Access-${cluster}`, entry);
  }
  if (!resources.clusterNetwork) return;
  role.addToPrincipalPolicy(allow(NETWORKING, ['*']));
  (lambda.node.defaultChild as CfnFunction).vpcConfig = resources.clusterNetwork;
}
