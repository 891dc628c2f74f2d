import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { defaultPolicy } from '../../../shared/policy/defaults.ts';
import { selectStages } from '../../../shared/targets/select.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';
import { formatProblem } from '../../../shared/template/problem.ts';
import { selector } from '../../support/memory/specs.ts';

const host = (n, tags = {}) => ({
  id: `i-${n}`,
  zone: 'abc'[n % 3],
  address: `10.0.0.${n}`,
  state: 'running',
  tags: { squall: 'inject', app: 'orders', ...tags },
});
const hosts = (count) => Array.from({ length: count }, (_, n) => host(n));

function select(fleet, chosen, more = {}) {
  const stages = selectStages([chosen].flat(), {
    fleet,
    mode: 'inject',
    protectedTags: {},
    seed: 's',
    unavailable: new Map(),
    ...more,
  });
  return Array.isArray(stages) ? stages.map((stage) => stage.map(({ id }) => id)) : stages.code;
}

test.each([
  [1, [1, 1, 1]],
  [50, [1, 1, 5]],
  [100, [1, 3, 10]],
])('%i%% of 1, 3 and 10 hosts rounds down, to no less than one', (percent, counts) => {
  expect([1, 3, 10].map((size) => select(hosts(size), selector({ percent }))[0].length)).toEqual(counts);
});

test.each([0, -1, 150])('%i%% is refused', (percent) => {
  const template = {
    id: 't',
    target: { app: 'orders', percent },
    faults: [{ type: 'noop', args: { duration: '1s' } }],
  };
  const source = { file: 't.json', text: JSON.stringify(template), vars: {} };
  const { templates, problems } = parseTemplates(source, defaultPolicy('staging'));
  expect(templates).toEqual([]);
  expect(problems.map(formatProblem)).toEqual([expect.stringContaining('percent')]);
});

test('each step of a ramp is wider than the last, includes it, and repeats no host', async () => {
  const ramp = fc.uniqueArray(fc.integer({ min: 1, max: 100 }), { minLength: 1, maxLength: 6 });
  const spread = fc.constantFrom('any', 'across-zones', 'one-zone');
  const property = fc.property(
    fc.integer({ min: 1, max: 40 }),
    ramp,
    spread,
    fc.string(),
    (size, steps, spread, seed) => {
      const chosen = selector({ ramp: steps.toSorted((a, b) => a - b) }, { spread });
      const stages = select(hosts(size), chosen, { seed });
      expect(select(hosts(size).reverse(), chosen, { seed })).toEqual(stages);
      expect(stages.at(-1).length).toBeLessThanOrEqual(Math.max(1, (size * Math.max(...steps)) / 100));
      stages.forEach((stage, at) => {
        const before = stages[at - 1] ?? [];
        expect(new Set(stage).size).toBe(stage.length);
        expect(stage.length).toBeGreaterThan(before.length);
        expect(stage.slice(0, before.length)).toEqual(before);
      });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a sample can spread across zones or stay in one, and the seed picks it', () => {
  const zonesOf = (spread, seed) =>
    new Set(select(hosts(12), selector({ instances: 3 }, { spread }), { seed })[0].map((id) => id.slice(2) % 3));
  for (const seed of 'abcdefgh')
    expect([zonesOf('across-zones', seed).size, zonesOf('one-zone', seed).size]).toEqual([3, 1]);
  expect(
    new Set([...'abcdefgh'].map((seed) => select(hosts(12), selector({ instances: 1 }), { seed })[0][0])).size,
  ).toBeGreaterThan(3);
});

test('a named host that is gone is never replaced', () => {
  expect(select(hosts(5), selector({ instances: 2 }, { ids: ['i-1', 'i-9'] }))).toBe('target-missing');
  expect(select(hosts(5), selector({ instances: 1 }, { ids: ['i-1', 'i-9'] }))).toBe('target-missing');
});

test('labels and zone match exactly, and selectors add up', () => {
  const fleet = [host(0, { v: '1.10' }), host(1, { v: '1.1' }), host(2, { app: 'pay' }), host(3, { v: '1.1' })];
  expect(select(fleet, selector({ percent: 100 }, { labels: { v: '1.1' }, zone: 'a' }))).toEqual([['i-3']]);
  expect(select(fleet, selector({ percent: 100 }, { app: 'ord*' }))).toBe('no-targets');
  const both = [selector({ percent: 100 }, { zone: 'b' }), selector({ instances: 1 }, { app: 'pay' })];
  expect(select(fleet, both)).toEqual([['i-1', 'i-2']]);
});

test('only hosts that opted in, and are not protected, are chosen', () => {
  const fleet = [host(0), host(1, { squall: 'observe' }), host(2, { squall: 'pods' }), host(3, { tier: 'db' })];
  const protectedTags = { tier: ['db'] };
  const everyone = selector({ percent: 100 });
  expect(select(fleet, everyone, { protectedTags })).toEqual([['i-0']]);
  expect(select(fleet, everyone, { protectedTags, mode: 'observe' })[0].sort()).toEqual(['i-0', 'i-1']);
  expect(select(fleet, selector({ instances: 1 }, { ids: ['i-3'] }), { protectedTags: { tier: [] } })).toBe(
    'protected',
  );
  expect(select(fleet, selector({ instances: 3 }))).toBe('too-few-targets');
  expect(select(fleet, selector({ percent: 100 }, { app: undefined }))).toBe('empty-selector');
});
