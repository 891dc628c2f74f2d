import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';

const forbidden = {
  'events/a.ts': '../shared/run/task.ts',
  'shared/run/a.ts': '../aws/table.ts',
  'shared/run/b.ts': '@aws-sdk/client-s3',
  'shared/aws/a.ts': '../../functions/kill.ts',
  'agent/a.ts': '../cli/main.ts',
  'functions/a.ts': '../infra/index.ts',
  'functions/b.ts': '@aws-sdk/client-ssm',
  'infra/a.ts': '../functions/kill.ts',
  'console/a.ts': '../cli/main.ts',
  'console/b.ts': 'node:fs',
  'shared/run/c.ts': '../../console/api.ts',
  'cli/a.ts': '../agent/main.ts',
};
const allowed = { 'shared/aws/b.ts': '@aws-sdk/client-s3', 'functions/c.ts': '../shared/aws/table.ts' };

test('the linter fails on each import that points outward, and on no other', () => {
  const folder = mkdtempSync(join(tmpdir(), 'squall-imports-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const config = JSON.parse(readFileSync(packagePath('biome.json'), 'utf8'));
  writeFileSync(join(folder, 'biome.json'), JSON.stringify({ ...config, vcs: { enabled: false } }));
  for (const [file, source] of Object.entries({ ...forbidden, ...allowed })) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), `import { thing } from '${source}';\n\nthing();\n`);
  }

  const { status, stdout } = spawnSync(packagePath('node_modules/.bin/biome'), ['lint', '--reporter=github', '.'], {
    cwd: folder,
    encoding: 'utf8',
  });
  const flagged = [...stdout.matchAll(/^::error .*noRestrictedImports,file=([^,]+)/gm)].map(([, file]) =>
    file.replace(`${folder}/`, ''),
  );
  expect(status).toBe(1);
  expect(flagged.sort()).toEqual(Object.keys(forbidden).sort());
});
