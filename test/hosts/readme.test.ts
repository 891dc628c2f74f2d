import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { load } from 'js-yaml';
import { expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';
import { hasNamespaces } from './observe.ts';

const readme = readFileSync(packagePath('README.md'), 'utf8');
const getBlocks = (language) =>
  [...readme.matchAll(new RegExp(`\`\`\`${language}\n([^\`]*)`, 'g'))].map(([, text]) => text);

test("the README's first two files are the examples", () => {
  const examples = ['services', 'inventory-freezes'].map((name) =>
    load(readFileSync(packagePath(`examples/services/${name}.yaml`), 'utf8')),
  );
  expect(examples).toMatchObject(
    getBlocks('yaml')
      .slice(0, 2)
      .map((text) => load(text)),
  );
});

test.runIf(hasNamespaces())(
  "the README's first commands lead from a service to a verdict with its impact",
  async () => {
    const cwd = mkdtempSync(join(tmpdir(), 'squall-readme-'));
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    for (const name of ['bin', 'examples']) symlinkSync(packagePath(name), join(cwd, name));
    const [setup, ...commands] = getBlocks('sh')[0].trim().split('\n');
    expect(setup).toBe('npm run setup');
    const { stdout, stderr } = await promisify(execFile)('sh', ['-c', commands.join('\n')], {
      cwd,
      env: { ...process.env, NO_COLOR: '1' },
    });
    expect(stdout, stderr).toMatch(/FAILED +api-survives-a-frozen-inventory/);
    expect(stdout).toMatch(/Clean-up confirmed\. Impact: [1-9]\d+ of \d+ requests failed/);
  },
);
