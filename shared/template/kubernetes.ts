import { isOffLimits } from '../kubernetes/namespaces.ts';
import { readinessKey } from '../kubernetes/readiness.ts';
import type { Policy } from '../policy/policy.ts';
import { misfitsOf } from '../targets/needs.ts';
import { choice, count, Invalid, matching, percentBetween, scalar } from '../units/index.ts';
import type { Entry } from './document/entry.ts';
import {
  defined,
  type Fields,
  part,
  parts,
  readFields,
  refuseKeys,
  required,
  requireKey,
  value,
  values,
} from './document/shape.ts';
import { name } from './names.ts';
import type { Check, Expression, Readiness, Selector, Template } from './template.ts';

const WORKLOAD_EXAMPLE = 'a kind and a name, such as deployment/orders, statefulset/db or daemonset/proxy';
const KINDS = {
  deployment: /^deploy(ments?)?$/,
  statefulset: /^(sts|statefulsets?)$/,
  daemonset: /^(ds|daemonsets?)$/,
};

export const clusterName = matching(/^[A-Za-z0-9][\w-]{0,99}$/, "an EKS cluster's name, not its ARN, such as prod");
export const namespaceName = matching(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  "one namespace's name, in lower case, such as shop",
);
const objectName = matching(/^[a-z0-9][a-z0-9.-]{0,252}$/, 'a whole name as kubectl shows it, in lower case');

const workload = scalar(WORKLOAD_EXAMPLE, (typed) => {
  const [, written = '', named] =
    /^(\w+)(?:\.apps)?\/([a-z0-9][a-z0-9.-]{0,252})$/.exec(typed.trim().toLowerCase()) ?? [];
  const kind = Object.entries(KINDS).find(([, spellings]) => spellings.test(written))?.[0];
  if (!kind) throw new Invalid('not a workload', `Write ${WORKLOAD_EXAMPLE}.`);
  return `${kind}/${named}`;
});

const expressionShape = {
  key: required(value(name, "The label's key")),
  operator: required(value(choice(['In', 'NotIn', 'Exists', 'DoesNotExist']), 'As in matchExpressions')),
  values: values(name, 'For In and NotIn'),
};

export const clusterSelectorShape = {
  cluster: value(clusterName, 'An EKS cluster that the policy lists'),
  kind: value(choice(['pod', 'node'], { pods: 'pod', nodes: 'node' }), 'What to select in the cluster; default pod'),
  namespace: value(namespaceName, "The pods' namespace, which must have the label squall=inject"),
  expressions: parts({ keys: expressionShape }, 'Set-based conditions on labels or tags'),
  workload: value(workload, 'Only the pods of this workload, such as deployment/orders'),
  pods: values(objectName, 'Named pods; one that is gone is never replaced'),
  nodes: values(objectName, 'Only the pods on these nodes; with kind: node, the nodes themselves'),
  container: value(
    matching(/^((docker|containerd):\/\/)?[A-Za-z0-9][\w.-]{0,127}$/, "one container's name, such as orders"),
    "The pod's container, by default its first; on a host, a Docker container or containerd://ID",
  ),
};

function readExpression(entry: Entry): Expression {
  const { key = '', operator, values } = readFields(entry, expressionShape);
  if (operator === 'Exists' || operator === 'DoesNotExist') {
    if (values.length > 0) refuseKeys(entry, ['values'], `${operator} looks at the key alone`);
  } else if (operator && entry.at('values').items().length === 0) {
    entry.at('values').fail(`${operator} needs values`, 'List at least one.');
  }
  for (const item of entry
    .at('values')
    .items()
    .filter(({ text }) => /[*?]/.test(text ?? ''))) {
    item.fail('selection is exact, with no wildcards', 'List each whole value.');
  }
  return { key, operator: operator ?? 'In', values };
}

export function readClusterSelector(entry: Entry, fields: Fields<typeof clusterSelectorShape>): Partial<Selector> {
  const forPods = ['namespace', 'workload', 'pods'];
  if (!entry.has('cluster')) {
    if ([...forPods, 'kind', 'nodes'].some((key) => entry.has(key))) requireKey(entry, 'cluster', 'prod');
  } else if (fields.kind === 'node') {
    refuseKeys(
      entry,
      [...forPods, 'container', 'app', 'ids'],
      'nodes are selected by labels, expressions, nodes or zone',
    );
  } else {
    entry.lacks(
      ['namespace'],
      'pods are selected within one namespace',
      'Add namespace, or kind: node for the nodes themselves.',
    );
    refuseKeys(entry, ['ids'], 'pods are named under "pods"');
    if (fields.container?.includes('://'))
      entry.at('container').fail("a pod's container goes by its name", 'Write the name from its spec.');
  }
  const names = (key: 'pods' | 'nodes'): string[] | undefined => {
    if (!entry.has(key)) return undefined;
    if (entry.at(key).items().length === 0) entry.at(key).fail('the list is empty', 'Name one, or remove the key.');
    return [...new Set(fields[key])];
  };
  const { cluster, namespace, container } = fields;
  const expressions = fields.expressions.length > 0 ? fields.expressions.map(readExpression) : undefined;
  return defined({
    cluster,
    namespace,
    expressions,
    workload: fields.workload,
    pods: names('pods'),
    nodes: names('nodes'),
    container,
  });
}

/** What the file alone shows to be wrong with where the faults are aimed. `entries` are the selectors' places. */
export function checkPlaces(template: Template, entries: Entry[], policy: Policy | undefined): void {
  template.targets.forEach(({ cluster, namespace }, index) => {
    if (namespace && isOffLimits(namespace, policy)) {
      entries[index]?.at('namespace').fail('pods in this namespace are never targets', 'Choose another namespace.');
    }
    // The construct may have been given clusters that the file does not list.
    if (cluster && policy && !policy.clusters.includes(cluster)) {
      entries[index]
        ?.at('cluster')
        .warn('squall.yaml lists no such cluster', 'Add it under "clusters", unless the stack gets it another way.');
    }
  });
  for (const { selector, message, remedy } of misfitsOf(template)) {
    const entry = entries[selector];
    if (entry && (entry.has('namespace') || entry.has('kind')) === entry.has('cluster')) entry.fail(message, remedy);
  }
}

export const readinessShape = {
  ready: value(workload, 'A workload whose pods must be ready, such as deployment/orders'),
  'at-least': part(
    { anyOf: [{ value: count(1, 100_000) }, { value: percentBetween(0.01, 100) }] },
    'How many must be ready, such as 3 or 75%; default 100%',
  ),
  cluster: value(clusterName, "The workload's cluster; by default the targets'"),
  namespace: value(namespaceName, "The workload's namespace; by default the targets'"),
};

export function readReadinessCheck(
  entry: Entry,
  fields: Fields<typeof readinessShape>,
  targets: Selector[],
  forMs: number,
): Check | undefined {
  const placed = (key: 'cluster' | 'namespace', example: string): string | undefined => {
    const [shared, other] = new Set(targets.flatMap((selector) => selector[key] ?? []));
    if (!shared || other) requireKey(entry, key, example);
    return fields[key] ?? shared;
  };
  const [cluster, namespace, least] = [placed('cluster', 'prod'), placed('namespace', 'shop'), fields['at-least']];
  let atLeast: Readiness['atLeast'] = { percent: 100 };
  if (least.text?.includes('%')) atLeast = { percent: least.parse(percentBetween(0.01, 100)) ?? 100 };
  else if (least.present) atLeast = { pods: least.parse(count(1, 100_000)) ?? 1 };
  if (!cluster || !namespace || !fields.ready) return undefined;
  const ready = { cluster, namespace, workload: fields.ready, atLeast };
  return { kind: 'alarm', alarm: readinessKey(ready), ready, forMs };
}
