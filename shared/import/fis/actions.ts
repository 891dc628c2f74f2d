import { formatDuration, MINUTE, SECOND } from '../../units/index.ts';
import { type Draft, type Effect, effect, type Written } from '../draft.ts';
import { type Fields, lookUp, refuse } from '../fields.ts';
import { placeFault } from '../mesh/faults.ts';
import { DOCUMENTS, POD_ACTIONS, type Read } from './effects.ts';
import { nameIn, readTarget } from './targets.ts';

export interface Action {
  parameters: Fields;
  draft: Draft;
  fromMs: number;
  /** The template's target that the action names under this key. */
  target(key: string): Fields;
}

/** Gives the time at which the action ends. */
type Place = (action: Action) => number;

function onInstances({ draft, fromMs, target }: Action, one: Effect, durationMs?: number): number {
  return draft.place([one], [readTarget(target('Instances'), 'aws:ec2:instance', draft)], fromMs, durationMs);
}

export function documentOf(parameters: Fields): Read | undefined {
  const [, name = ''] = /^(?:arn:.*::document\/)?AWSFIS-Run-([\w-]+)$/.exec(parameters.need('documentArn')) ?? [];
  return lookUp(DOCUMENTS, name);
}

const sendCommand: Place = (action) => {
  const { parameters, draft, fromMs } = action;
  const read = documentOf(parameters) ?? parameters.reject('documentArn', 'is not an AWSFIS-Run document');
  const given = parameters.json('documentParameters');
  draft.without(parameters, ['documentVersion'], "what is left out has the defaults of the document's current version");
  given.skip('installDependencies');
  const [actionMs, documentMs] = [parameters.duration('duration'), given.duration('durationSeconds', SECOND)];
  const durationMs = actionMs && documentMs ? Math.min(actionMs, documentMs) : (documentMs ?? actionMs);
  if (actionMs && documentMs && actionMs !== documentMs) {
    const [ofAction, ofDocument] = [actionMs, documentMs].map(formatDuration);
    draft.change(`The action lasts ${ofAction} and its document ${ofDocument}. The fault takes the shorter.`);
  }
  return Math.max(onInstances(action, read(given, draft), durationMs), fromMs + (actionMs ?? 0));
};

const onPods =
  (read: Read): Place =>
  ({ parameters, draft, fromMs, target }) => {
    // How FIS runs its own pod.
    parameters.skip(
      'kubernetesServiceAccount',
      'fisPodContainerImage',
      'fisPodLabels',
      'fisPodAnnotations',
      'fisPodSecurityPolicy',
    );
    if (parameters.number('maxErrorsPercent'))
      draft.without(parameters, ['maxErrorsPercent'], 'every target must take the fault');
    const pods: Written = readTarget(target('Pods'), 'aws:eks:pod', draft);
    const one = read(parameters, draft);
    if (one.type === 'pod-kill' && pods.container) {
      draft.note('The whole pod is deleted, whatever targetContainerName says.');
      pods.container = undefined;
    }
    return draft.place([one], [pods], fromMs, parameters.duration('duration'));
  };

const customResource: Place = ({ parameters, draft, fromMs, target }) => {
  parameters.chooseFault('kubernetesApiVersion', { 'chaos-mesh.org/v1alpha1': true });
  const clusters = target('Cluster');
  clusters.skip('resourceType', 'selectionMode');
  const [arn, another] = clusters.list('resourceArns');
  if (!arn || another) refuse(`${clusters.name('resourceArns')} must name one cluster`);
  const context = { draft, cluster: nameIn(arn), namespace: parameters.need('kubernetesNamespace') };
  const window = { fromMs, durationMs: parameters.duration('maxDuration') };
  return placeFault(parameters.need('kubernetesKind'), parameters.json('kubernetesSpec'), context, window);
};

export const ACTIONS: Record<string, Place> = {
  'aws:fis:wait': ({ parameters, fromMs }) =>
    fromMs + (parameters.duration('duration') ?? parameters.missing('duration')),
  'aws:ec2:reboot-instances': (action) => onInstances(action, effect('ec2-reboot')),
  'aws:ec2:stop-instances': (action) => {
    const { parameters, draft } = action;
    if (parameters.flag('completeIfInstancesTerminated'))
      draft.without(
        parameters,
        ['completeIfInstancesTerminated'],
        'an instance that is replaced meanwhile is reported',
      );
    const durationMs = parameters.duration('startInstancesAfterDuration');
    if (!durationMs) draft.change('The source leaves the instances stopped. Here they start again after 5m.');
    return onInstances(action, effect('ec2-stop'), durationMs || 5 * MINUTE);
  },
  'aws:ssm:send-command': sendCommand,
  'aws:eks:inject-kubernetes-custom-resource': customResource,
  'aws:cloudwatch:assert-alarm-state': ({ parameters, draft, fromMs }) => {
    parameters.choose('alarmStates', { OK: true });
    parameters.need('alarmArns');
    for (const alarm of parameters.commaList('alarmArns')) draft.alarms.add(alarm);
    draft.change('An asserted alarm must be OK all through the run, not only at one moment.');
    return fromMs;
  },
  ...Object.fromEntries(Object.entries(POD_ACTIONS).map(([id, read]) => [id, onPods(read)])),
};
