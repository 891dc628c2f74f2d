import { choice, count, matching, percentBetween } from '../units/index.ts';
import type { Entry } from './document/entry.ts';
import { defined, namedValues, oneOf, readFields, value, values } from './document/shape.ts';
import { clusterSelectorShape, readClusterSelector } from './kubernetes.ts';
import { name } from './names.ts';
import type { Amount, Selector } from './template.ts';

const share = percentBetween(0.01, 100);

export const selectorShape = {
  app: value(name, 'The value of the EC2 tag or pod label "app"'),
  labels: namedValues(name, 'Other tags or labels that a target must have'),
  zone: value(matching(/^[a-z0-9-]{3,40}$/i, 'an Availability Zone such as us-east-1a'), 'An Availability Zone'),
  ids: values(
    matching(/^[\w-]{1,64}$/, 'an instance id such as i-0123456789abcdef0'),
    'Named instances; one that is gone is never replaced',
  ),
  instance: value(count(1, 100_000), 'How many of the matches'),
  percent: value(share, 'What share of the matches'),
  ramp: values(share, 'Rising shares of the matches, one step each'),
  spread: value(choice(['any', 'across-zones', 'one-zone']), 'How the sample lies across zones; default any'),
  ...clusterSelectorShape,
};

export function readSelector(entry: Entry): Selector {
  const fields = readFields(entry, selectorShape);
  const inCluster = readClusterSelector(entry, fields);
  const labels = entry.at('labels').pairs();
  const narrowing = [
    'app',
    'zone',
    'ids',
    'cluster',
    'namespace',
    ...(entry.has('labels') && labels.length === 0 ? [] : ['labels']),
  ];
  entry.lacks(narrowing, 'an empty selector would match every host', 'Add app, labels, zone or ids.');
  if (entry.has('ids') && entry.at('ids').items().length === 0)
    entry.at('ids').fail('the list is empty', 'Name an instance, or remove the key.');
  for (const [key, label] of [['app', entry.at('app')] as const, ...labels]) {
    if (/[*?]/.test(label.text ?? ''))
      label.fail('selection is exact, with no wildcards', `Write the whole value of the tag "${key}".`);
  }
  if (fields.app && Object.hasOwn(fields.labels, 'app') && fields.labels.app !== fields.app) {
    entry.at('labels').at('app').fail(`no host can also have the app "${fields.app}"`, 'Remove this label.');
  }
  const ids = entry.has('ids') ? [...new Set(fields.ids)] : undefined;
  const [list, named] =
    fields.kind === 'node' ? ['nodes', inCluster.nodes] : inCluster.pods ? ['pods', inCluster.pods] : ['ids', ids];
  if (named?.length && fields.instance && fields.instance > named.length) {
    entry.at('instance').fail(`only ${named.length} named under ${list}`, `Use ${named.length} or less.`);
  }
  return defined({
    ...inCluster,
    app: fields.app,
    labels: fields.labels,
    zone: fields.zone?.toLowerCase(),
    ids,
    amount: readAmount(entry, fields, named),
    spread: fields.spread ?? 'any',
  });
}

function readAmount(
  entry: Entry,
  fields: { instance?: number; percent?: number; ramp: number[] },
  ids?: string[],
): Amount {
  const keys = ['instance', 'percent', 'ramp'] as const;
  if (ids && !keys.some((key) => entry.has(key))) return { instances: ids.length };
  const kind = oneOf(entry, [...keys], 'Say how many hosts, such as instance: 1, percent: 10 or ramp: [10, 30].');
  if (kind === 'percent') return { percent: fields.percent ?? 0 };
  if (kind !== 'ramp') return { instances: fields.instance ?? 0 };
  const { ramp } = fields;
  const written = entry.at('ramp').items().length;
  if (written === 0 || written > 20 || ramp.some((step, index) => step <= (ramp[index - 1] ?? 0))) {
    entry
      .at('ramp')
      .fail('a ramp is 1 to 20 rising percentages', 'Write them from the least to the most, such as [10, 30, 100].');
  }
  return { ramp };
}
