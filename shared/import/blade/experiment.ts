import { SECOND } from '../../units/index.ts';
import { atLeast, EVERY } from '../common.ts';
import { type Draft, type Effect, effect, type Written } from '../draft.ts';
import { type Fields, invalid, lookUp, refuse } from '../fields.ts';
import { CALL_ACTIONS } from './calls.ts';
import { HOST_ACTIONS, podIo } from './host.ts';
import { NETWORK_ACTIONS } from './network.ts';

export type Actions = Record<string, (flags: Fields, draft: Draft) => Effect>;

const ALIASES = {
  'cpu fl': 'cpu fullload',
  'cpu load': 'cpu fullload',
  'process k': 'process kill',
  'process f': 'process stop',
  'systemd s': 'systemd stop',
  'jvm cfl': 'jvm cpufullload',
  'jvm oom': 'jvm outofmemoryerror',
  'jvm fgc': 'jvm full-gc',
  'container rm': 'container remove',
};

const ACTIONS: Actions = {
  ...HOST_ACTIONS,
  ...NETWORK_ACTIONS,
  ...CALL_ACTIONS,
  'pod delete': () => effect('pod-kill', { method: 'delete' }),
  'pod io': podIo,
  'pod fail': (_, draft) => {
    draft.change('The pod is frozen and refuses connections, where ChaosBlade swaps its image.');
    return effect('pod-failure');
  },
  'container remove': (flags, draft) => {
    draft.without(flags, ['force'], 'the signal is always SIGKILL');
    draft.change('The container is killed with SIGKILL, not removed, and its runtime must start it again.');
    return effect('container-kill');
  },
};

/** How ChaosBlade logs in, installs itself and reports. None of them chooses a target. */
const PLUMBING =
  `debug async uid waiting-time cgroup-root javaHome blade-tar-file blade-override image-repo image-version
  chaosblade-release chaosblade-override chaosblade-path chaosblade-deploy-mode chaosblade-download-url
  channel ssh-user ssh-port ssh-key install-path`.split(/\s+/);

const RUNTIME = ['container-runtime', 'container-namespace', 'cri-endpoint', 'docker-endpoint'];

function readAmount(flags: Fields, draft: Draft): Written {
  const [count, percent] = [flags.number('evict-count'), flags.number('evict-percent')];
  if (count === undefined && percent === undefined) return EVERY;
  if (percent === undefined) {
    if (Number(count) > 1) draft.change(atLeast(Number(count)));
    return { instance: count };
  }
  if (count !== undefined) flags.reject('evict-percent', 'Squall takes a count or a share, not both');
  if (percent < 100)
    draft.change(`ChaosBlade rounds ${percent}% of the targets to the nearest. Squall rounds down, to at least one.`);
  return { percent: `${percent}%` };
}

/** A label that is given twice may have either value. */
function readLabels(flags: Fields): Written {
  const labels = new Map<string, string[]>();
  for (const term of flags.commaList('labels')) {
    const [, key, value = ''] = /^([\w./-]+)=([\w.-]+)$/.exec(term) ?? [];
    if (!key) flags.invalid('labels', 'must be key=value pairs, such as app=web,tier=front');
    labels.set(key, [...(labels.get(key) ?? []), value]);
  }
  return {
    labels: Object.fromEntries([...labels].flatMap(([key, [value, another]]) => (another ? [] : [[key, value]]))),
    expressions: [...labels].flatMap(([key, values]) => (values.length > 1 ? { key, operator: 'In', values } : [])),
  };
}

function readContainer(flags: Fields, draft: Draft): string {
  flags.forbid('container-index', "Squall takes a container's name, not its position");
  const key = flags.has('container-ids') ? 'container-ids' : 'container-names';
  const [one = flags.missing(key), another] = flags.commaList(key);
  if (another) flags.reject(key, 'a run faults one container of a pod; write an experiment for each');
  return key === 'container-names'
    ? one
    : draft.variable('container', `the name of the container that had the id ${one}`);
}

function readTarget(scope: string, flags: Fields, draft: Draft): Written {
  if (scope === 'host') {
    const address = flags.text('ssh-host');
    return address ? { ids: [draft.variable('host', `the EC2 instance id of ${address}`)] } : draft.host();
  }
  draft.without(
    flags,
    RUNTIME,
    "Squall finds the container by itself, among those of the host's Docker and containerd",
  );
  if (scope === 'docker' || scope === 'cri')
    return { ...draft.host(), container: flags.text('container-name') ?? flags.need('container-id') };
  if (!['node', 'pod', 'container'].includes(scope)) invalid(`Kubernetes has no scope ${scope}`);
  draft.replace(flags, ['kubeconfig'], 'the variable cluster');
  const names = flags.commaList('names');
  if (names.length === 0 && !flags.has('labels'))
    invalid(`${flags.name('names')} or ${flags.name('labels')} is missing`);
  if (names.length > 0 && flags.commaList('labels').length > 1)
    draft.change('A named target must have all of the labels, where ChaosBlade takes one that has any.');
  const [cluster, match, amount] = [draft.cluster(), readLabels(flags), readAmount(flags, draft)];
  if (scope === 'node') return { cluster, kind: 'node', nodes: names, ...match, ...amount };
  const namespace = flags.text('namespace') ?? 'default';
  const container = scope === 'container' ? readContainer(flags, draft) : undefined;
  return { cluster, namespace, pods: names, ...match, container, ...amount };
}

export function readExperiment(
  { scope, target, action, flags }: { scope: string; target: string; action: string; flags: Fields },
  draft: Draft,
): void {
  const typed = `${target} ${action}`.toLowerCase().replace(/ tce$/, ' throwcustomexception');
  const read =
    lookUp(ACTIONS, lookUp(ALIASES, typed) ?? typed) ??
    refuse(`Squall has no fault like "${target} ${action}"`, 'no-fault');
  if (scope === 'host' && /^(pod|container) /.test(typed))
    invalid(`"${target} ${action}" needs a container or Kubernetes scope`);
  flags.skip(...PLUMBING);
  if (scope !== 'pod' && typed.startsWith('pod ')) invalid(`"${target} ${action}" needs the scope pod`);
  draft.place(
    [read(flags, draft)],
    [readTarget(scope, flags, draft)],
    0,
    flags.duration('timeout', SECOND) || undefined,
  );
}
