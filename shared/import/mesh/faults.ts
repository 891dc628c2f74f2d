import { suggest } from '../../units/index.ts';
import { type Effect, effect, isOneShot, type Written } from '../draft.ts';
import { type Fields, invalid, lookUp, refuse } from '../fields.ts';
import { httpChaos } from './http.ts';
import { ioChaos } from './io.ts';
import { jvmActions } from './jvm.ts';
import { machineChaos } from './machine.ts';
import { dnsChaos, networkChaos } from './network.ts';
import { type Context, readMachines, readPods } from './selector.ts';
import { stressChaos } from './stress.ts';

interface Kind {
  /** Where its spec stands in a Schedule or a Workflow. */
  key: string;
  effects(spec: Fields, context: Context): Effect[];
  targets?(spec: Fields, context: Context): Written[];
}

function podChaos(spec: Fields, { draft }: Context): Effect[] {
  const grace = spec.number('gracePeriod') ?? 0;
  const read = spec.chooseFault('action', {
    'pod-kill': () => effect('pod-kill', { method: 'delete', 'grace-period': `${grace}s` }),
    'container-kill': () => (spec.has('containerNames') ? effect('container-kill') : spec.missing('containerNames')),
    'pod-failure': () => {
      draft.change('The pod is frozen and refuses connections, where Chaos Mesh swaps its image.');
      return effect('pod-failure');
    },
  });
  return [read()];
}

function awsInstance(spec: Fields, { draft }: Context): Written[] {
  draft.replace(spec, ['secretName'], "the deployment's own role, in its own account");
  draft.note(`Run this in the Squall deployment of ${spec.need('awsRegion')}.`);
  return [{ ids: [spec.need('ec2Instance')] }];
}

const KINDS: Record<string, Kind> = {
  PodChaos: { key: 'podChaos', effects: podChaos },
  NetworkChaos: { key: 'networkChaos', effects: networkChaos },
  StressChaos: { key: 'stressChaos', effects: (spec, { draft }) => stressChaos(spec, draft) },
  IOChaos: { key: 'ioChaos', effects: (spec, { draft }) => ioChaos(spec, draft) },
  DNSChaos: { key: 'dnsChaos', effects: (spec, { draft }) => dnsChaos(spec, draft) },
  HTTPChaos: { key: 'httpChaos', effects: (spec, { draft }) => httpChaos(spec, draft) },
  JVMChaos: { key: 'jvmChaos', effects: (spec, { draft }) => [spec.chooseFault('action', jvmActions(spec, draft))()] },
  PhysicalMachineChaos: {
    key: 'physicalmachineChaos',
    effects: (spec, { draft }) => machineChaos(spec, draft),
    targets: readMachines,
  },
  AWSChaos: {
    key: 'awsChaos',
    effects: (spec) => [effect(spec.chooseFault('action', { 'ec2-stop': 'ec2-stop', 'ec2-restart': 'ec2-reboot' }))],
    targets: awsInstance,
  },
};

export function faultKind(kind: string): Kind {
  const known = lookUp(KINDS, kind);
  if (known) return known;
  if (/^(Time|Kernel|Block|GCP|Azure)Chaos$/.test(kind)) refuse(`Squall has no fault like ${kind}`, 'no-fault');
  if (/^(PhysicalMachine|RemoteCluster|WorkflowNode|Pod\w+Chaos)$/.test(kind))
    refuse(`a ${kind} is not an experiment`, 'no-experiment');
  return invalid(`${kind} is no kind of fault that Chaos Mesh has. ${suggest(kind, Object.keys(KINDS))}`);
}

export interface Window {
  fromMs: number;
  /** A workflow's deadline for this fault. */
  durationMs?: number;
  limitMs?: number;
  /** How long the checks watch a fault that happens once. */
  watchMs?: number;
}

/** Gives the time at which the fault ends. */
export function placeFault(kind: string, spec: Fields, context: Context, window: Window = { fromMs: 0 }): number {
  const { effects, targets = readPods } = faultKind(kind);
  const ownMs = spec.duration('duration');
  const durationMs =
    ownMs !== undefined && window.durationMs ? Math.min(ownMs, window.durationMs) : (ownMs ?? window.durationMs);
  const found = effects(spec, context);
  if (found.length === 0) invalid(`the ${kind} names no effect`);
  const lastsMs = (found.every(isOneShot) && window.watchMs) || durationMs;
  return context.draft.place(found, targets(spec, context), window.fromMs, lastsMs, window.limitMs);
}
