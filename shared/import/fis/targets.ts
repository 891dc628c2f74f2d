import { atLeast, EVERY } from '../common.ts';
import type { Draft, Written } from '../draft.ts';
import { type Fields, refuse } from '../fields.ts';
import { readLabelSelector } from '../kubernetes.ts';

/** The name at the end of an ARN, or the name itself. */
export const nameIn = (arn: string): string => arn.slice(arn.lastIndexOf('/') + 1);

function readAmount(target: Fields, draft: Draft): Written {
  const [, all, kind, amount] =
    /^(?:(ALL)|(COUNT|PERCENT)\((\d{1,6})\))$/i.exec(target.need('selectionMode').trim()) ?? [];
  if (all) return EVERY;
  if (!kind) target.invalid('selectionMode', 'must be ALL, COUNT(n) or PERCENT(n)');
  if (kind.toUpperCase() === 'COUNT') {
    if (Number(amount) > 1) draft.change(atLeast(Number(amount)));
    return { instance: Number(amount) };
  }
  if (Number(amount) < 100) draft.change(`Squall rounds ${amount}% of the targets down, but never to none.`);
  return { percent: `${amount}%` };
}

function readInstances(target: Fields, draft: Draft): Written {
  if (!target.has('resourceArns') && !target.has('resourceTags')) target.missing('resourceTags');
  const zones = new Set<string>();
  for (const filter of target.each('filters')) {
    const values = filter.has('values') ? filter.list('values') : filter.missing('values');
    filter.choose('path', {
      'State.Name': (): unknown =>
        values.includes('running') || filter.reject('values', 'only running instances can be faulted'),
      'Placement.AvailabilityZone': () => values.map((zone) => zones.add(zone)),
    })();
  }
  if (zones.size > 1) target.reject('filters', 'a selector takes one zone');
  draft.note('Only instances that have opted in with the tag "squall" are faulted.');
  return { ids: target.list('resourceArns').map(nameIn), labels: target.pairs('resourceTags'), zone: [...zones][0] };
}

function readPods(target: Fields): Written {
  const parameters = target.at('parameters');
  const match = parameters.choose<() => Written>('selectorType', {
    labelSelector: () => readLabelSelector(parameters, 'selectorValue'),
    deploymentName: () => ({ workload: `deployment/${parameters.need('selectorValue')}` }),
    podName: () => ({ pods: [parameters.need('selectorValue')] }),
  });
  parameters.need('selectorValue');
  return {
    cluster: nameIn(parameters.need('clusterIdentifier')),
    namespace: parameters.need('namespace'),
    ...match(),
    zone: parameters.text('availabilityZoneIdentifier'),
    container: parameters.text('targetContainerName'),
  };
}

export function readTarget(target: Fields, type: 'aws:ec2:instance' | 'aws:eks:pod', draft: Draft): Written {
  const match = target.choose('resourceType', { [type]: type === 'aws:eks:pod' ? readPods : readInstances })(
    target,
    draft,
  );
  if (/^[a-z]+\d-az\d+$/.test(String(match.zone))) refuse(`${match.zone} is a zone's id, and Squall takes its name`);
  return { ...match, ...readAmount(target, draft) };
}
