import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { packagePath } from '../shared/package-path.ts';
import { jsonSchemas } from '../shared/template/json-schema.ts';
import { faultsPage } from './faults-page.ts';

process.chdir(packagePath());
writeFileSync('docs/faults.md', faultsPage());
for (const [kind, schema] of Object.entries(jsonSchemas())) {
  writeFileSync(`schema/${kind}.schema.json`, `${JSON.stringify(schema, null, 2)}\n`);
}
execFileSync('node_modules/.bin/biome', ['format', '--write', '--no-errors-on-unmatched', 'schema'], {
  stdio: 'inherit',
});
