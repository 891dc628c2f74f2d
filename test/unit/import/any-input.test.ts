import * as fc from 'fast-check';
import { dump, loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { parseTemplates } from '../../../shared/template/parse.ts';
import { policy } from '../template/support.ts';
import { mesh, refusalOf, results, templateOf, variable } from './support.ts';

const SEEDED = { seed: 9, numRuns: 200 };
const cpu = { stressors: { cpu: { workers: 1, load: 50 } } };
const PIECES = [
  '\n',
  '\r',
  '\u0085',
  '\u2028',
  '\u202e',
  '\x1b[2J',
  '\n---\n',
  'mode: observe',
  ' #',
  ': ',
  '"',
  "'",
  '\\',
];
const awkward = fc
  .array(fc.constantFrom(...PIECES, variable('host'), '$', '$(id)', '订单', '😀', '&a', '*a', 'null', '1.10', 'a'), {
    minLength: 1,
    maxLength: 6,
  })
  .map((pieces) => pieces.join(''));
const parse = (text) => parseTemplates({ file: 't', text, vars: {} }, undefined);

test('text stays the same text, and never leaves its value or its comment', async () => {
  let imported = 0;
  const property = fc.property(awkward, awkward, (value, inComment) => {
    const selector = { namespaces: ['shop'], labelSelectors: { note: `x${value}x` } };
    const [result] = results(mesh('StressChaos', { ...cpu, selector, remoteCluster: inComment }));
    expect(result.reasons.join()).not.toMatch(/[\p{Cc}\p{Cf}\p{Zl}]/u);
    for (const { text } of result.templates) {
      imported += 1;
      expect(text).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}\p{Zl}]/u);
      expect(loadAll(text).map(Object.keys)).toEqual([['id', 'vars', 'target', 'faults', 'observability']]);
      expect(parse(text).templates[0].targets[0].labels).toEqual(selector.labelSelectors);
    }
  });
  await fc.assert(property, SEEDED);
  expect(imported).toBeGreaterThan(50);
});

const action = { actionId: 'aws:ec2:stop-instances', targets: { Instances: 'a' }, startAfter: [], parameters: {} };
const matchers = [{ name: 'names', value: ['a'] }];
const SAMPLES = [
  mesh('StressChaos', cpu),
  mesh('NetworkChaos', {
    action: 'delay',
    delay: { latency: '1s' },
    target: { mode: 'all', selector: { pods: { a: ['b'] } } },
  }),
  {
    apiVersion: 'chaosblade.io/v1alpha1',
    kind: 'ChaosBlade',
    spec: { experiments: [{ scope: 'pod', target: 'cpu', action: 'load', matchers }] },
  },
  {
    targets: { a: { resourceType: 'aws:ec2:instance', resourceTags: { a: 'b' }, selectionMode: 'ALL' } },
    actions: { action },
  },
];

/** Every place in a value, as the keys that lead to it. */
const places = (value) =>
  typeof value === 'object'
    ? Object.keys(value).flatMap((key) => [[key], ...places(value[key]).map((rest) => [key, ...rest])])
    : [];
const spots = fc.constantFrom(...SAMPLES.flatMap((sample) => places(sample).map((path) => ({ sample, path }))));

function changed({ sample, path }, change) {
  const copy = structuredClone(sample);
  change(
    path.slice(0, -1).reduce((inner, key) => inner[key], copy),
    path.at(-1),
  );
  return copy;
}

test('whatever stands anywhere, the result is a valid template or a refusal', async () => {
  const value = fc.oneof(
    awkward,
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('constructor', '0', '0s', 1e21, [null]),
  );
  const property = fc.property(spots, value, (spot, put) => {
    for (const { status, templates, reasons } of results(changed(spot, (holder, key) => (holder[key] = put)))) {
      expect(status === 'refused' ? reasons : templates).not.toEqual([]);
      for (const { text } of templates) expect(parse(text).problems).toEqual([]);
    }
  });
  await fc.assert(property, { ...SEEDED, numRuns: 600 });
});

test('a key that the importer does not know is never passed over', () => {
  for (const sample of SAMPLES) {
    for (const path of places(sample).filter(([top, ...rest]) => top !== 'metadata' && !/^\d$/.test(rest.at(-1)))) {
      const source = changed({ sample, path }, (holder) => (holder.unheard = 'x'));
      const [{ templates, reasons }] = results(source);
      expect([...reasons, ...templates.map(({ text }) => text)].join(), path.join('.')).toContain('unheard');
    }
  }
});

test('one broken document does not take the others, and ids stay unique', () => {
  const good = dump(mesh('StressChaos', cpu)).replaceAll('\n', '\r\n');
  const found = results(`\uFEFF${good}---\nspec: [\n---\n# empty\n---\n${good}`);
  expect(found.map(({ cause, templates }) => cause ?? templates[0].id)).toEqual(['trial', 'invalid', 'trial-2']);
});

test('a kubectl list, and a name that is no id', () => {
  const item = { ...mesh('StressChaos', cpu, { name: '订单', uid: 'a' }), status: { phase: 'x' } };
  expect(templateOf({ apiVersion: 'v1', kind: 'List', items: [item] })).toMatchObject({
    id: 'cpu-stress',
    name: '订单',
  });
});

test("the policy's limits hold", () => {
  const [{ reasons }] = results(mesh('StressChaos', { ...cpu, duration: '20h' }), policy);
  expect(reasons[0]).toMatch(/limit fault-duration/);
});

const bomb = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join('\n');
test.each([
  [
    'a Helm template',
    'apiVersion: chaos-mesh.org/v1alpha1\nkind: PodChaos\nspec: {{ .Values.a }}',
    /^no-experiment: .*helm template/,
  ],
  ['an Argo workflow', 'apiVersion: argoproj.io/v1alpha1\nkind: Workflow', /^no-experiment: .*argoproj/],
  ['a template of ours', 'id: a\nfaults: [x]', /^no-experiment: .*already/],
  ['an empty file', '', /^no-experiment/],
  ['a repeated key', 'kind: a\nkind: b', /^invalid: line 2: the key is repeated/],
  ['an alias bomb', `a0: &a0 x\n${bomb}`, /^invalid: .*aliases expand/],
  ['a huge file', '#'.repeat(1_000_001), /^invalid: .*1 MB/],
])('refuses %s', (_, text, reason) => {
  expect(refusalOf(text)).toMatch(reason);
});
