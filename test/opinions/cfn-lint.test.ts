import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { synthesise } from '../infra/synthesise.ts';
import { FULL_POLICY } from './full-stack.ts';
import { hasTools, tools } from './tools.ts';

describe.runIf(hasTools())('cfn-lint, with its informational rules too', () => {
  const findings = { plain: [], full: [], broken: [] };

  // One run for all three, since most of its time goes into loading its schemas.
  beforeAll(() => {
    const [{ outdir }, { outdir: fullOutdir }] = [synthesise('preset: production'), synthesise(FULL_POLICY)];
    const [plain, full] = [outdir, fullOutdir].map((out) => readFileSync(join(out, 'Squall.template.json'), 'utf8'));
    const some = Object.entries(JSON.parse(plain).Resources).filter(([id]) => id.includes('FunctionsNotify'));
    const broken = JSON.stringify({ Resources: Object.fromEntries(some) })
      .replace('nodejs26.x', 'nodejs99.x')
      .replace('sns:Publish', 'sns:Announce');
    for (const [name, text] of Object.entries({ plain, full, broken })) writeFileSync(join(outdir, name), text);
    const args = [
      '--format=json',
      '--include-checks=I',

      '--template',
      ...Object.keys(findings),
    ];
    const { stdout, stderr } = spawnSync(tools.program('cfn-lint'), args, { cwd: outdir, encoding: 'utf8' });
    expect(stderr).toBe('');
    for (const { Filename, Rule, Location, Message } of JSON.parse(stdout)) {
      findings[basename(Filename)].push(`${Rule.Id} ${Location.Path.join('/')}: ${Message}`);
    }
  });

  test('finds nothing in the default stack', () => expect(findings.plain).toEqual([]));

  test('finds nothing with clusters and every other option', () => expect(findings.full).toEqual([]));

  test('finds a runtime and an IAM action that do not exist', () => {
    expect(findings.broken).toContainEqual(expect.stringContaining('nodejs99.x'));
    expect(findings.broken).toContainEqual(expect.stringMatching(/announce/i));
  });
});
