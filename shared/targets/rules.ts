import type { Policy } from '../policy/policy.ts';
import type { Labels } from '../ports/kubernetes.ts';
import { someOf } from '../run/outcomes.ts';
import type { Outcome } from '../run/run.ts';
import type { Expression, Selector, Template } from '../template/template.ts';
import type { Target } from './target.ts';

export const OPT_IN_TAG = 'squall';
export const OPT_IN_VALUES: string[] = ['inject', 'observe', 'pods'];

/** What one selector may sample from. */
export interface Candidates {
  targets: Target[];
  noun: 'host' | 'pod' | 'node';
  /** What they have in common: "app=orders and the tag squall=inject" */
  words: string;
  /** Why some cannot take this template's faults. Sampling passes over these; naming one is refused. */
  unfit?: Map<string, Outcome>;
}

export function optInsFor(mode: Template['mode']): string[] {
  return mode === 'observe' ? ['inject', 'observe'] : ['inject'];
}

export function hasOptedIn(labels: Labels, mode: Template['mode']): boolean {
  return optInsFor(mode).includes(labels[OPT_IN_TAG] ?? '');
}

/** "squall=inject or squall=observe" */
export function optInWords(mode: Template['mode']): string {
  return optInsFor(mode)
    .map((value) => `${OPT_IN_TAG}=${value}`)
    .join(' or ');
}

export function isProtected({ tags }: { tags: Labels }, protectedTags: Policy['protectedTags']): boolean {
  return Object.entries(protectedTags).some(
    ([key, values]) => Object.hasOwn(tags, key) && (values.length === 0 || values.includes(tags[key] ?? '')),
  );
}

function holds({ key, operator, values }: Expression, labels: Labels): boolean {
  const present = Object.hasOwn(labels, key);
  if (operator === 'Exists' || operator === 'DoesNotExist') return present === (operator === 'Exists');
  return (present && values.includes(labels[key] ?? '')) === (operator === 'In');
}

export function hasLabels(actual: Labels, { labels, expressions = [] }: Selector): boolean {
  return (
    Object.entries(labels).every(([key, value]) => actual[key] === value) &&
    expressions.every((expression) => holds(expression, actual))
  );
}

export function describeSelector({
  app,
  labels,
  expressions = [],
  workload,
  zone,
  ids,
  pods,
  nodes,
}: Selector): string {
  const named = { id: ids && someOf(ids), pod: pods && someOf(pods), node: nodes && someOf(nodes) };
  const pairs = Object.entries({ app, ...labels, workload, zone, ...named });
  return [
    ...pairs.flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`)),
    ...expressions.map(
      ({ key, operator, values }) => `${key} ${operator}${values.length > 0 ? ` (${values.join(', ')})` : ''}`,
    ),
  ].join(', ');
}
