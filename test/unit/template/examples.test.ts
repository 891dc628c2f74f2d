import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { SANDBOX_POLICY } from '../../../sandbox/shop/policy.ts';
import { importSources } from '../../../shared/import/import.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';

const textOf = (file) => readFileSync(packagePath(file), 'utf8');
const templatesIn = (folder) =>
  readdirSync(packagePath(folder)).flatMap((name) => (/(?<!^squall)\.yaml$/.test(name) ? `${folder}/${name}` : []));

it.each([
  ...templatesIn('examples').map((file) => [file, SANDBOX_POLICY]),
  ...templatesIn('examples/scenarios').map((file) => [file, textOf('examples/scenarios/squall.yaml')]),
])('%s is valid, with no warning', (file, policyText) => {
  const { policy, problems } = parsePolicy({ file: 'squall.yaml', text: policyText });
  expect(problems).toEqual([]);
  expect(parseTemplates({ file, text: textOf(file), vars: {} }, policy)).toMatchObject({ problems: [], warnings: [] });
});

it('the migration guide shows what import prints', () => {
  const guide = textOf('docs/migrating.md');
  const [, command] = /echo '(blade .*)' \|/.exec(guide);
  const [{ templates }] = importSources([{ file: 'stdin', text: command }]);
  expect(guide).toContain(templates[0].text);
});
