import { load } from 'js-yaml';
import { expect } from 'vitest';
import { importSources } from '../../../shared/import/import.ts';

/** Text as it is, and anything else as JSON. */
export const results = (source, policy?) =>
  importSources([{ file: 'in', text: typeof source === 'string' ? source : JSON.stringify(source) }], policy);

/** The templates of one experiment, as written. */
export function templatesOf(source) {
  const [result, ...more] = results(source);
  expect(result.status === 'refused' ? result.reasons : more).toEqual([]);
  return result.templates.map(({ text }) => ({ ...load(text), comments: text.match(/^#.*/gm).join('\n') }));
}

export function templateOf(source) {
  const templates = templatesOf(source);
  expect(templates).toHaveLength(1);
  return templates[0];
}

/** The only step, as `{ type, ...args }` or a list of those. */
export function faultOf(source) {
  const [step, ...more] = templateOf(source).faults;
  expect(more).toEqual([]);
  const flat = ({ type, args }) => ({ type, ...args });
  return step.parallel?.map(flat) ?? flat(step);
}

/** Such as `['cpu-stress + network-loss 30s', 'noop 10s']`. */
export function outline({ faults }) {
  return faults.map(({ parallel, ...one }) => {
    const step = parallel ?? [one];
    return `${step.map(({ type }) => type).join(' + ')} ${step[0].args.duration}`;
  });
}

/** As `cause: reason`. */
export function refusalOf(source) {
  const [result, ...more] = results(source);
  expect({ ...result, more }).toMatchObject({ status: 'refused', templates: [], more: [] });
  return `${result.cause}: ${result.reasons}`;
}

export const WEB = { mode: 'all', selector: { namespaces: ['shop'], labelSelectors: { app: 'web' } } };
export const resource = (kind, spec, metadata = {}) => ({
  apiVersion: 'chaos-mesh.org/v1alpha1',
  kind,
  metadata: { name: 'trial', ...metadata },
  spec,
});
export const mesh = (kind, spec, metadata = {}) => resource(kind, { ...WEB, duration: '30s', ...spec }, metadata);

/** The text `${name}`. */
export const variable = (name) => `\${${name}}`;
