import { IPV4_ONLY, memoryShare, oneMemoryWorker, scratchFolder } from '../common.ts';
import { type Draft, type Effect, effect, percentText, timeText, type Written } from '../draft.ts';
import type { Fields } from '../fields.ts';

/** The pod actions and the SSM documents spell the same parameters with and without a capital. */
export type Read = (parameters: Fields, draft: Draft) => Effect;

function readDirection(parameters: Fields, fallback?: string): string {
  return parameters.choose('trafficType', { ingress: 'in', egress: 'out' }, fallback);
}

function readInterface(parameters: Fields, fallback?: string): string | undefined {
  const name = parameters.text('interface') ?? fallback;
  if (name === 'ALL') parameters.reject('interface', 'a fault acts on one interface');
  return name === 'DEFAULT' ? undefined : name;
}

function readSources(parameters: Fields, draft: Draft): Written {
  if ((parameters.number('flowsPercent') ?? 100) !== 100)
    parameters.reject('flowsPercent', 'Squall cannot pick a share of the flows, and all of them would be more');
  const sources = parameters.commaList('sources');
  const peers = sources.map((source) => {
    if (/^(S3|DYNAMODB|[a-z]+\d-az\d+)$/i.test(source))
      parameters.reject('sources', `Squall cannot turn ${source} into addresses; write CIDRs, DNS names or zone names`);
    if (!/^[a-z]{2}(-[a-z]+)+-\d[a-z]$/.test(source)) return source;
    draft.change(`${source} stands for the hosts that Squall knows in that zone, not for its whole subnets.`);
    return { zone: source };
  });
  return {
    peers: sources.some((source) => source.toUpperCase() === 'ALL') ? [] : peers,
    ...IPV4_ONLY,
    interface: readInterface(parameters),
  };
}

const latency = (parameters: Fields, jitterMs?: number): Written => ({
  latency: timeText(parameters.number('delayMilliseconds') ?? 200),
  jitter: jitterMs === undefined ? undefined : timeText(parameters.number('jitterMilliseconds') ?? jitterMs),
});
const loss = (parameters: Fields): Written => ({ percent: percentText(parameters.number('lossPercent') ?? 7) });
const leaving = (parameters: Fields): Written => ({ direction: 'out', interface: readInterface(parameters, 'eth0') });

function fromSources(parameters: Fields, draft: Draft): Written {
  parameters.need('sources');
  return { direction: readDirection(parameters, 'ingress'), ...readSources(parameters, draft) };
}

function cpu(parameters: Fields, coresKey: string, loadKey: string): Effect {
  return effect('cpu-stress', {
    cores: parameters.number(coresKey) || undefined,
    load: percentText(parameters.number(loadKey)),
  });
}

function memory(parameters: Fields, draft: Draft, percent: number): Effect {
  oneMemoryWorker(parameters, draft);
  return memoryShare(percent, draft);
}

const io: Read = (parameters, draft) => {
  parameters.skip('percent');
  draft.change('The load goes to a small file, past the page cache, and does not fill a share of the disk.');
  return effect('disk-io-stress', { path: scratchFolder(draft), workers: parameters.number('workers') ?? 1 });
};

function blackhole(parameters: Fields, fallback?: string): Effect {
  const direction = readDirection(parameters, fallback);
  const port = { [direction === 'in' ? 'local-port' : 'remote-port']: parameters.needNumber('port') };
  return effect('network-partition', { direction, protocol: parameters.need('protocol'), ...port, ...IPV4_ONLY });
}

/** By what follows `AWSFIS-Run-`. */
export const DOCUMENTS: Record<string, Read> = {
  'CPU-Stress': (parameters) => cpu(parameters, 'CPU', 'LoadPercent'),
  'Memory-Stress': (parameters, draft) => memory(parameters, draft, parameters.needNumber('percent')),
  'IO-Stress': io,
  'Disk-Fill': (parameters, draft) => {
    draft.note('The share is how full the root volume becomes.');
    return effect('disk-fill', { path: '/', percent: percentText(parameters.number('percent') ?? 95) });
  },
  'Kill-Process': (parameters) =>
    effect('process-kill', {
      program: parameters.need('processName'),
      signal: parameters.text('signal') ?? 'SIGTERM',
    }),
  'Network-Blackhole-Port': (parameters) => blackhole(parameters, 'ingress'),
  'Network-Latency': (parameters) => effect('network-latency', { ...latency(parameters), ...leaving(parameters) }),
  'Network-Latency-Sources': (parameters, draft) =>
    effect('network-latency', { ...latency(parameters, 10), ...fromSources(parameters, draft) }),
  'Network-Packet-Loss': (parameters) => effect('network-loss', { ...loss(parameters), ...leaving(parameters) }),
  'Network-Packet-Loss-Sources': (parameters, draft) =>
    effect('network-loss', { ...loss(parameters), ...fromSources(parameters, draft) }),
};

export const POD_ACTIONS: Record<string, Read> = {
  'aws:eks:pod-delete': (parameters) =>
    effect('pod-kill', { method: 'delete', 'grace-period': timeText(parameters.duration('gracePeriodSeconds', 1000)) }),
  'aws:eks:pod-cpu-stress': (parameters) => cpu(parameters, 'workers', 'percent'),
  'aws:eks:pod-memory-stress': (parameters, draft) => memory(parameters, draft, parameters.number('percent') ?? 80),
  'aws:eks:pod-io-stress': io,
  'aws:eks:pod-network-blackhole-port': (parameters) => blackhole(parameters),
  'aws:eks:pod-network-latency': (parameters, draft) =>
    effect('network-latency', { ...latency(parameters, 10), direction: 'out', ...readSources(parameters, draft) }),
  'aws:eks:pod-network-packet-loss': (parameters, draft) =>
    effect('network-loss', { ...loss(parameters), direction: 'out', ...readSources(parameters, draft) }),
};
