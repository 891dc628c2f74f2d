import { CfnResource, CustomResource, Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import type { StackRequest } from '../events/stack-request.ts';
import { FUNCTIONS } from '../shared/stack/functions.ts';
import { CLEAN_EXIT } from '../shared/stack/settings.ts';
import type { Resources } from './access.ts';

/** The sweeper's own time, and the minute for which Lambda may hold its event. CloudFormation would wait an hour. */
const ANSWER_WITHIN = Duration.seconds(FUNCTIONS.sweeper.timeoutSeconds + 90);

function askSweeper(
  scope: Construct,
  id: string,
  sweeper: IFunction,
  properties: Partial<StackRequest['ResourceProperties']>,
): CustomResource {
  return new CustomResource(scope, id, {
    resourceType: `Custom::Squall${id}`,
    serviceToken: sweeper.functionArn,
    serviceTimeout: ANSWER_WITHIN,
    properties,
  });
}

/** A new alarm is judged at once. Without a heartbeat before it, the first deployment would page. */
export function addFirstHeartbeat(scope: Construct, sweeper: IFunction): CustomResource {
  return askSweeper(scope, 'FirstHeartbeat', sweeper, { Duty: 'first-heartbeat' });
}

/**
 * Add it last. It depends on all else in `scope`, so CloudFormation deletes it first, whoever asked, and
 * deletes nothing more until the sweeper has said that no fault is left.
 */
export function addCleanExit(scope: Construct, sweeper: IFunction, { policy, clusterNetwork }: Resources): void {
  const others = scope.node.findAll().filter(CfnResource.isCfnResource);
  const network = clusterNetwork ? [...clusterNetwork.subnetIds, ...clusterNetwork.securityGroupIds] : [];
  const Reach = [
    ...policy.clusters.map((name) => `the cluster ${name}`),
    ...(policy.clusters.length > 0 && !clusterNetwork ? ['public cluster endpoints'] : network),
    ...policy.volumeKeys,
  ];
  askSweeper(scope, CLEAN_EXIT, sweeper, { Duty: 'clean-exit', Reach }).node.addDependency(...others);
}
