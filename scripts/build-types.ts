// The construct's declarations. Only the package needs them, so `npm start` and `npm test` do not wait for them.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { packagePath } from '../shared/package-path.ts';

process.chdir(packagePath());
execFileSync('node_modules/.bin/tsc', ['--project', 'tsconfig.types.json'], { stdio: ['ignore', 2, 2] });
// They describe a CommonJS bundle.
writeFileSync('dist/types/package.json', '{ "type": "commonjs" }\n');
