import * as z from 'zod';
import { type Envelope, readAs } from './envelope.ts';
import {
  CODEDEPLOY_CHANGE,
  CUSTOM_CHANGE,
  ECS_CHANGE,
  PIPELINE_CHANGE,
  STACK_CHANGE,
  STAGE_CHANGE,
} from './patterns.ts';

type State = 'started' | 'succeeded' | 'failed';

/** A deployment's change of state, whichever service reported it. */
export interface DeploymentEvent {
  source: 'codedeploy' | 'codepipeline' | 'ecs' | 'cloudformation' | 'custom';
  application: string;
  /** The deployment group, pipeline stage or ECS cluster. */
  group?: string;
  /** CloudFormation gives its operations no id, so there it is the stack's name. */
  id: string;
  state: State;
  /** It puts the old version back, so its success is no new release. */
  rollback?: boolean;
  at: number;
}

type Reading = Omit<DeploymentEvent, 'at' | 'state'> & { state: State | undefined };

const name = z.string().min(1).max(256);

const states = new Map<string, State>([
  ['START', 'started'],
  ['READY', 'started'],
  ['STARTED', 'started'],
  ['RESUMED', 'started'],
  ['SERVICE_DEPLOYMENT_IN_PROGRESS', 'started'],
  ['SUCCESS', 'succeeded'],
  ['SUCCEEDED', 'succeeded'],
  ['SERVICE_DEPLOYMENT_COMPLETED', 'succeeded'],
  ['FAILURE', 'failed'],
  ['STOP', 'failed'],
  ['FAILED', 'failed'],
  ['CANCELED', 'failed'],
  ['SUPERSEDED', 'failed'],
  ['STOPPED', 'failed'],
  ['SERVICE_DEPLOYMENT_FAILED', 'failed'],
]);

const codeDeployDetail = z.object({ application: name, deploymentGroup: name, deploymentId: name, state: name });
const pipelineDetail = z.object({ pipeline: name, 'execution-id': name, stage: name.optional(), state: name });
const ecsDetail = z.object({ eventName: name, deploymentId: name, reason: z.string().default('') });
const stackDetail = z.object({
  'stack-id': z.string().regex(/:stack\/[^/]+/),
  'status-details': z.object({ status: name }),
});
const customDetail = z.object({
  application: name,
  group: name.optional(),
  // Build numbers are often sent as numbers.
  deploymentId: z.union([name, z.int().transform(String)]),
  state: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['started', 'succeeded', 'failed'])),
});

function readCodeDeploy(event: Envelope): Reading {
  const { application, deploymentGroup, deploymentId, state } = readAs(
    codeDeployDetail,
    event.detail,
    'CodeDeploy event',
  );
  return { source: 'codedeploy', application, group: deploymentGroup, id: deploymentId, state: states.get(state) };
}

function readPipeline(event: Envelope): Reading | undefined {
  const { pipeline, stage, state, 'execution-id': id } = readAs(pipelineDetail, event.detail, 'CodePipeline event');
  // A stage that has no name must not pass for the whole pipeline.
  if (event['detail-type'] === STAGE_CHANGE && !stage) return undefined;
  return { source: 'codepipeline', application: pipeline, group: stage, id, state: states.get(state) };
}

function readEcs(event: Envelope): Reading {
  const { eventName, deploymentId, reason } = readAs(ecsDetail, event.detail, 'ECS event');
  // Services made before 2021 may have no cluster in their ARN.
  const [, group, service] = /:service\/(?:([^/]+)\/)?([^/]+)$/.exec(event.resources[0] ?? '') ?? [];
  return {
    source: 'ecs',
    application: readAs(name, service, 'service ARN in an ECS event'),
    group,
    id: deploymentId,
    state: states.get(eventName),
    rollback: /rolling back/i.test(reason),
  };
}

function stackState(status: string): State | undefined {
  if (status === 'CREATE_COMPLETE' || status === 'UPDATE_COMPLETE') return 'succeeded';
  // A change set that awaits review changes nothing.
  if (status === 'REVIEW_IN_PROGRESS') return undefined;
  return status.endsWith('_IN_PROGRESS') ? 'started' : 'failed';
}

function readStack(event: Envelope): Reading {
  const detail = readAs(stackDetail, event.detail, 'CloudFormation event');
  const stack = detail['stack-id'].split('/')[1] ?? '';
  return {
    source: 'cloudformation',
    application: stack,
    id: stack,
    state: stackState(detail['status-details'].status),
  };
}

function readCustom(event: Envelope): Reading {
  const { deploymentId, ...rest } = readAs(customDetail, event.detail, `"${CUSTOM_CHANGE}" event`);
  return { source: 'custom', id: deploymentId, ...rest };
}

const readers = new Map<string, (event: Envelope) => Reading | undefined>([
  [`aws.codedeploy ${CODEDEPLOY_CHANGE}`, readCodeDeploy],
  [`aws.codepipeline ${PIPELINE_CHANGE}`, readPipeline],
  [`aws.codepipeline ${STAGE_CHANGE}`, readPipeline],
  [`aws.ecs ${ECS_CHANGE}`, readEcs],
  [`aws.cloudformation ${STACK_CHANGE}`, readStack],
]);

/** Undefined for any other event, and for states that neither begin nor end a deployment. */
export function readDeployment(event: Envelope): DeploymentEvent | undefined {
  const type = event['detail-type'];
  const reading = (type === CUSTOM_CHANGE ? readCustom : readers.get(`${event.source} ${type}`))?.(event);
  return reading?.state ? { ...reading, state: reading.state, at: event.time } : undefined;
}
