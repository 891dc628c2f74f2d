import type { Draft } from '../draft.ts';
import type { Fields } from '../fields.ts';
import { readObject } from '../kubernetes.ts';
import { readExperiment } from './experiment.ts';

/** Matchers are the command's flags, and the operator joins their values with commas. */
function readMatchers(experiment: Fields): Fields {
  const flags = new Map<string, string>();
  for (const matcher of experiment.each('matchers')) {
    if (flags.has(matcher.need('name'))) matcher.invalid('name', 'is given twice');
    flags.set(matcher.need('name'), matcher.list('value').join(','));
  }
  return experiment.adopt('flags', Object.fromEntries(flags), 'the matcher ');
}

/** The experiments of one resource run at the same time. */
export function readBladeResource(root: Fields, draft: Draft): void {
  root.choose('kind', { ChaosBlade: true }, undefined, 'no-experiment');
  readObject(root, draft);
  const experiments = root.at('spec').each('experiments');
  draft.description = experiments.flatMap((one) => one.text('desc') ?? []).join('; ') || undefined;
  for (const one of experiments) {
    const scope = one.choose('scope', { node: 'node', pod: 'pod', container: 'container' }, undefined, 'invalid');
    readExperiment({ scope, target: one.need('target'), action: one.need('action'), flags: readMatchers(one) }, draft);
  }
}
