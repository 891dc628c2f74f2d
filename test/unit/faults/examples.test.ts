import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, it } from 'vitest';
import { SANDBOX_POLICY } from '../../../sandbox/shop/policy.ts';
import { catalogue } from '../../../shared/faults/catalogue.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';

const { policy } = parsePolicy({ file: 'squall.yaml', text: SANDBOX_POLICY });

const examples = (options = {}) =>
  ['faults', 'kubernetes'].flatMap((folder) =>
    readdirSync(packagePath(`examples/${folder}`), options).map((name) => `examples/${folder}/${name}`),
  );

// A folder holds an example that needs a policy of its own.
it.each(examples().filter((file) => file.endsWith('.yaml')))('%s is valid and shows its fault', (file) => {
  const text = readFileSync(packagePath(file), 'utf8');
  const { templates, problems } = parseTemplates({ file, text, vars: {} }, { ...policy, clusters: ['sandbox'] });
  expect(problems).toEqual([]);
  expect(JSON.stringify(templates)).toContain(`"type":"${basename(file, '.yaml')}"`);
});

it('every fault has an example', () => {
  const shown = examples({ recursive: true }).map((file) => basename(file, '.yaml'));
  expect(catalogue.map(({ type }) => type).filter((type) => !shown.includes(type))).toEqual([]);
});
