import { Duration, Names, Stack } from 'aws-cdk-lib';
import type { IAlarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { IManagedPolicy } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import type { Role } from '../shared/api/routes.ts';
import type { ClusterNetwork } from '../shared/policy/policy.ts';
import type { FunctionName } from '../shared/stack/functions.ts';
import { loadPolicy, runsAtOnce } from '../shared/stack/load-policy.ts';
import type { Resources } from './access.ts';
import { addAlarms } from './alarms.ts';
import { Api } from './api.ts';
import { withClusters } from './clusters.ts';
import { Documents } from './documents.ts';
import { addFunction, type Functions } from './functions.ts';
import { addCleanExit, addFirstHeartbeat } from './lifecycle.ts';
import { Messaging } from './messaging.ts';
import { addOutputs } from './outputs.ts';
import { addRules } from './rules.ts';
import { Schedules } from './schedules.ts';
import { addStateMachine } from './state-machine.ts';
import { Storage } from './storage.ts';

export interface SquallProps {
  /** The path of squall.yaml. By default the nearest one at or above the working folder, or else the production preset. */
  policyFile?: string;
  /** Paths of the hosts' Node, as npm tarballs, in place of the pinned ones. Hosts then trust these files' hashes. */
  runtimes?: { x64: string; arm64: string };
  /** The names of EKS clusters, besides those that the policy lists. */
  clusters?: string[];
  /** For private cluster endpoints, in place of the policy's `cluster-network`. */
  clusterNetwork?: ClusterNetwork;
  /** Executions set aside for the kill switch. None by default, because a new account has none to spare. */
  killSwitchConcurrency?: number;
  /** The account's unreserved Lambda concurrency. Runs may take half of it, and the rest is left to stop them. */
  accountConcurrency?: number;
}

/** One whole deployment of Squall. A stack holds at most one, since the command line finds it by the stack's name. */
export class Squall extends Construct {
  readonly apiUrl: string;
  /** Gets every notice and every alarm. */
  readonly topic: ITopic;
  readonly auditBucket: IBucket;
  readonly alarms: IAlarm[];
  readonly functions: Record<FunctionName, IFunction>;
  /** To attach to the roles of people and pipelines. */
  readonly policies: Record<Role, IManagedPolicy>;

  constructor(scope: Construct, id: string, props: SquallProps = {}) {
    super(scope, id);
    const policy = withClusters(loadPolicy(props.policyFile), props.clusters);
    policy.limits.concurrentRuns = runsAtOnce(policy, props.accountConcurrency);
    const name = Names.uniqueResourceName(this, { maxLength: 64, separator: '-', allowedSpecialCharacters: '-' });
    const storage = new Storage(this, 'Storage', policy.audit);
    const messaging = new Messaging(this, 'Messaging');
    const resources: Resources = {
      stack: Stack.of(this),
      name,
      policy,
      clusterNetwork: props.clusterNetwork ?? policy.clusterNetwork,
      storage,
      messaging,
      documents: new Documents(this, 'Documents', props.runtimes),
      schedules: new Schedules(this, 'Schedules', name, messaging),
    };

    const batches = { batchSize: 10, reportBatchItemFailures: true };
    const group = new Construct(this, 'Functions');
    const functions: Functions = {
      admit: addFunction(group, 'admit', resources, { events: [new SqsEventSource(messaging.triggers, batches)] }),
      api: addFunction(group, 'api', resources),
      orchestrate: addFunction(group, 'orchestrate', resources),
      hold: addFunction(group, 'hold', resources),
      observe: addFunction(group, 'observe', resources),
      settle: addFunction(group, 'settle', resources),
      kill: addFunction(group, 'kill', resources, {
        reservedConcurrentExecutions: props.killSwitchConcurrency,
        deadLetterQueue: messaging.deadLetters,
        maxEventAge: Duration.hours(1),
      }),
      // The next sweep is never more than a minute away, so none is retried or queued.
      sweeper: addFunction(group, 'sweeper', resources, { retryAttempts: 0, maxEventAge: Duration.minutes(1) }),
      notify: addFunction(group, 'notify', resources, { events: [new SqsEventSource(messaging.notices, batches)] }),
    };

    const stateMachine = addStateMachine(this, name, functions);
    const api = new Api(this, 'Api', name, functions);
    const rules = addRules(this, resources, functions, stateMachine);
    this.alarms = addAlarms(this, resources);
    // Otherwise the sweeper would count as silent while it was still being created.
    const heartbeat = addFirstHeartbeat(this, functions.sweeper);
    heartbeat.node.addDependency(rules);
    for (const alarm of this.alarms) alarm.node.addDependency(heartbeat);
    addCleanExit(this, functions.sweeper, resources);
    addOutputs(this, {
      ApiUrl: api.url,
      KillFunctionName: functions.kill.functionName,
      TableName: storage.table.tableName,
      LeaseBucketName: storage.leaseBucket.bucketName,
      AuditBucketName: storage.auditBucket.bucketName,
      TopicArn: messaging.topic.topicArn,
      TriggerQueueUrl: messaging.triggers.queueUrl,
      DeadLetterQueueUrl: messaging.deadLetters.queueUrl,
      StateMachineArn: stateMachine.stateMachineArn,
      RevertDocumentName: resources.documents.revert.ref,
      PrepareDocumentName: resources.documents.prepare.ref,
      ViewerPolicyArn: api.policies.viewer.managedPolicyArn,
      OperatorPolicyArn: api.policies.operator.managedPolicyArn,
      ApproverPolicyArn: api.policies.approver.managedPolicyArn,
    });

    this.apiUrl = api.url;
    this.topic = messaging.topic;
    this.auditBucket = storage.auditBucket;
    this.functions = functions;
    this.policies = api.policies;
  }
}
