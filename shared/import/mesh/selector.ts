import { atLeast, EVERY } from '../common.ts';
import type { Draft, Written } from '../draft.ts';
import type { Fields } from '../fields.ts';

/** What a fault's spec is read with. */
export interface Context {
  draft: Draft;
  /** The resource's own, which a selector with none falls back to. */
  namespace?: string;
  cluster?: string;
}

const SPANS_NAMESPACES = 'a sample cannot span namespaces, and one from each would be more pods';

function readAmount(spec: Fields, draft: Draft): Written {
  const amount = spec.choose<() => Written>(
    'mode',
    {
      one: () => ({ instance: 1 }),
      all: () => EVERY,
      fixed: () => {
        const instance = spec.needNumber('value');
        if (instance > 1) draft.change(atLeast(instance));
        return { instance };
      },
      'fixed-percent': () => {
        const percent = spec.needNumber('value');
        if (percent < 100)
          draft.change(`Chaos Mesh rounds ${percent}% of the targets up. Squall rounds down, to at least one.`);
        return { percent: `${percent}%` };
      },
      'random-max-percent': () =>
        spec.reject('mode', 'Squall takes a fixed share, not a random one; use fixed-percent'),
    },
    undefined,
    'invalid',
  )();
  // With the modes one and all, Chaos Mesh takes no notice of it either.
  spec.skip('value');
  return amount;
}

function readContainer(spec: Fields, draft: Draft): string | undefined {
  if (/^pod-(kill|failure)$/i.test(spec.text('action') ?? '')) {
    for (const name of spec.skip('containerNames')) draft.note(`The fault takes the whole pod, whatever ${name} says.`);
    return undefined;
  }
  const [container, another] = spec.list('containerNames');
  if (another) spec.reject('containerNames', 'a run faults one container of a pod; write an experiment for each');
  return container;
}

function readPodGroups(selector: Fields, { draft, namespace }: Context): Written[] {
  if (selector.has('pods')) {
    const others = selector.skip(...selector.keys().filter((key) => key !== 'pods'));
    if (others.length > 0) draft.note(`Beside a list of pods, Chaos Mesh takes no notice of ${others.join(', ')}.`);
    const named = selector.at('pods');
    return named.keys().map((key) => ({ namespace: key, pods: named.has(key) ? named.list(key) : named.missing(key) }));
  }
  if (selector.list('podPhaseSelectors').some((phase) => phase !== 'Running'))
    selector.reject('podPhaseSelectors', 'only running pods can be faulted');
  const match = {
    labels: selector.pairs('labelSelectors'),
    expressions: selector
      .each('expressionSelectors')
      .map((one) => ({ key: one.need('key'), operator: one.need('operator'), values: one.list('values') })),
    nodes: selector.list('nodes'),
  };
  const namespaces = [...new Set(selector.list('namespaces'))];
  if (namespaces.length === 0)
    namespaces.push(
      namespace ?? draft.variable('namespace', 'the namespace that the manifest was applied to', 'default'),
    );
  return namespaces.map((one) => ({ namespace: one, ...match }));
}

function readCluster(spec: Fields, { draft, cluster }: Context): string {
  const remote = spec.text('remoteCluster');
  return remote
    ? draft.variable('cluster', `the EKS name of the remote cluster ${remote}`)
    : (cluster ?? draft.cluster());
}

/** The pods at the other end of a network fault. */
export function readPeerPods(spec: Fields, context: Context): Written[] {
  const target = spec.at('target');
  if (!target.has('selector')) target.missing('selector');
  target.at('selector').forbid('nodes', 'peers cannot be selected by their node');
  const cluster = readCluster(spec, context);
  const groups = readPodGroups(target.at('selector'), context);
  const amount = readAmount(target, context.draft);
  const share = amount === EVERY ? {} : amount;
  if (!target.at('selector').has('pods'))
    return [{ cluster, ...groups[0], namespace: groups.map(({ namespace }) => namespace), ...share }];
  if (groups.length > 1 && amount !== EVERY) target.reject('mode', SPANS_NAMESPACES);
  return groups.map((group) => ({ cluster, ...group, ...share }));
}

export function readPods(spec: Fields, context: Context): Written[] {
  if (!spec.has('selector')) spec.missing('selector');
  const { draft } = context;
  const cluster = readCluster(spec, context);
  const groups = readPodGroups(spec.at('selector'), context);
  const amount = readAmount(spec, draft);
  if (groups.length > 1 && amount !== EVERY) spec.reject('mode', SPANS_NAMESPACES);
  const container = readContainer(spec, draft);
  return groups.map((group) => ({ cluster, ...group, container, ...amount }));
}

export function readMachines(spec: Fields, { draft }: Context): Written[] {
  const selector = spec.at('selector');
  const named = selector.at('physicalMachines');
  const machines = [...spec.list('address'), ...named.keys().flatMap((namespace) => named.list(namespace))];
  const amount = readAmount(spec, draft);
  if (machines.length > 0) {
    if (machines.length > 100) spec.reject('selector', 'names more than 100 machines; split it');
    const ids = machines.map((one) => draft.variable('host', `the EC2 instance id of ${one}`));
    return [{ ids, ...amount }];
  }
  if (!selector.has('labelSelectors')) selector.missing('labelSelectors');
  // Read as EC2 tags, the labels could match hosts that Chaos Mesh never knew.
  const wanted = JSON.stringify({ namespaces: selector.list('namespaces'), labels: selector.pairs('labelSelectors') });
  draft.change("Squall cannot see Chaos Mesh's machines. List the others under ids, or select them by their EC2 tags.");
  return [{ ids: [draft.variable('host', `the EC2 instance id of a machine that matches ${wanted}`)], ...amount }];
}
