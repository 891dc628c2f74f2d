import { formatDuration, SECOND } from '../../units/index.ts';
import { IPV4_ONLY, reorder, uncorrelated, withArgs } from '../common.ts';
import { type Draft, type Effect, effect, percentText, timeText } from '../draft.ts';
import { type Fields, isMap, lookUp } from '../fields.ts';
import { type Context, readPeerPods } from './selector.ts';

const PREFIXES = { '': 1, k: 1e3, m: 1e6, g: 1e9, t: 1e12 };
export const DIRECTIONS = { to: 'out', from: 'in', both: 'both' };

export function delay(fields: Fields, draft: Draft): Effect {
  uncorrelated(fields, draft);
  const latency = timeText(fields.duration('latency') ?? fields.missing('latency'));
  const jitter = timeText(fields.duration('jitter') || undefined);
  if (!fields.has('reorder')) return effect('network-latency', { latency, jitter });
  if (jitter) fields.reject('jitter', 'reordering holds packets for a fixed time');
  return reorder(fields.at('reorder'), 'reorder', latency, draft);
}

export function share(kind: string, fields: Fields, key: string, draft: Draft): Effect {
  const percent = percentText(fields.needNumber(key));
  if (kind !== 'loss') {
    uncorrelated(fields, draft);
    return effect(`network-${kind}`, { percent });
  }
  const correlation = Math.min(fields.number('correlation') ?? 0, 99) || undefined;
  if (correlation)
    draft.change(`Correlated loss still averages ${percent} here. Under netem the average drifts from it.`);
  return effect('network-loss', { percent, correlation: percentText(correlation) });
}

export function bandwidth(fields: Fields, draft: Draft): Effect {
  const [, amount, prefix = '', unit] =
    /^(\d{1,15}(?:\.\d+)?) ?([kmgt]?)(bps|bit)$/.exec(fields.need('rate').toLowerCase()) ?? [];
  if (!amount) fields.invalid('rate', 'must be a rate such as 1mbps or 8mbit');
  const bits = Number(amount) * (lookUp(PREFIXES, prefix) ?? 1) * (unit === 'bps' ? 8 : 1);
  if (unit === 'bps') draft.note(`In Chaos Mesh ${prefix}bps counts bytes, so the rate is eight times that in bits.`);
  draft.without(fields, ['buffer', 'peakrate', 'minburst'], 'Squall sizes bursts from the rate');
  const limitBytes = fields.number('limit');
  const wantedMs = limitBytes && Math.round((limitBytes * 8 * SECOND) / bits);
  const queueMs = wantedMs === undefined ? undefined : Math.min(Math.max(wantedMs, 1), 2 * SECOND);
  if (queueMs !== wantedMs)
    draft.change(
      `A limit of ${limitBytes} bytes is outside Squall's queue of 1ms to 2s, and became ${formatDuration(queueMs ?? 0)}.`,
    );
  return effect('network-bandwidth', { rate: `${bits / 1000}kbit/s`, queue: timeText(queueMs) });
}

function readPeers(spec: Fields, context: Context): unknown[] {
  // With no peers the fault would hit all traffic.
  if (!spec.has('target') && isMap(spec.raw('target'))) spec.at('target').missing('selector');
  if (!spec.has('target')) return spec.list('externalTargets');
  context.draft.change('The other pods are found when the run is planned, and only the faulted pods carry the rules.');
  context.draft.note("Calls to a Service's cluster IP leave the pod with that address. Add it to peers to hit them.");
  spec.forbid('targetDevice', 'the rules are on the faulted pods alone');
  return [...readPeerPods(spec, context), ...spec.list('externalTargets')];
}

export function networkChaos(spec: Fields, context: Context): Effect[] {
  const { draft } = context;
  const parts: Record<string, () => Effect> = {
    delay: () => delay(spec.at('delay'), draft),
    loss: () => share('loss', spec.at('loss'), 'loss', draft),
    duplicate: () => share('duplicate', spec.at('duplicate'), 'duplicate', draft),
    corrupt: () => share('corrupt', spec.at('corrupt'), 'corrupt', draft),
    rate: () => bandwidth(spec.at('rate'), draft),
  };
  // Chaos Mesh merges every netem setting that is there, whichever of these actions is named.
  const netem = (needed?: string) => (): Effect[] => {
    if (needed && !spec.has(needed)) spec.missing(needed);
    return Object.entries(parts).flatMap(([key, read]) => (spec.has(key) ? read() : []));
  };
  const effects = spec.chooseFault('action', {
    netem: netem(),
    ...Object.fromEntries(Object.keys(parts).map((key) => [key, netem(key)])),
    partition: () => [effect('network-partition')],
    bandwidth: () => [bandwidth(spec.at('bandwidth'), draft)],
  })();
  if (!spec.has('direction')) draft.note("Chaos Mesh's default direction, to, is out.");
  const direction = spec.choose('direction', DIRECTIONS, 'to', 'invalid');
  const isPartition = effects[0]?.type === 'network-partition';
  if (direction !== 'out' && !spec.has('target') && !isPartition)
    spec.invalid('direction', 'needs a target, except in a partition');
  const peers = readPeers(spec, context);
  // Chaos Mesh picks packets with iptables alone.
  const isFiltered = isPartition || peers.length > 0;
  return withArgs(effects, { direction, peers, ...(isFiltered && IPV4_ONLY), interface: spec.text('device') });
}

const NAME_CHARACTERS = [...'abcdefghijklmnopqrstuvwxyz0123456789'];

export function dnsChaos(spec: Fields, draft: Draft): Effect[] {
  const domains = spec.list('patterns').flatMap((pattern) => {
    if (!pattern.includes('?')) return pattern;
    if (pattern.split('?').length > 2) spec.reject('patterns', 'Squall has * but no ?, and can spell out only one');
    draft.note(`Squall has no ?, so ${pattern} is spelled out.`);
    const isInside = /[^.]\?[^.]/.test(pattern);
    return [...NAME_CHARACTERS, ...(isInside ? '-' : '')].map((character) => pattern.replace('?', character));
  });
  const isRandom = spec.chooseFault('action', { error: false, random: true });
  if (isRandom) draft.change('Look-ups get 192.0.2.1, which leads nowhere, in place of a random address.');
  const answer = isRandom ? { address: '192.0.2.1' } : { error: 'servfail' };
  return [effect('dns-failure', { domains: domains.length > 0 ? domains : ['*'], ...answer })];
}
