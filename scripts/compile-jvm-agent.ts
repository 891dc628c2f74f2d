// Compiles shared/faults/jvm/java into compiled.json, which is committed so that building Squall needs no JDK.
// Run it after changing the Java. It needs a JDK's javac and jar.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../shared/package-path.ts';

const folder = packagePath('shared/faults/jvm/java');
const files = globSync('*.java', { cwd: folder }).sort();
const read = (file: string): string => readFileSync(join(folder, file), 'utf8');

/** It names the Java package: a JVM never unloads the classes of an earlier Squall. */
export const sourceVersion = `v${createHash('sha256').update(files.map(read).join('')).digest('hex').slice(0, 12)}`;

function compile(work: string): Buffer {
  const run = (program: string, ...args: string[]): unknown =>
    execFileSync(program, args, { cwd: work, stdio: 'inherit' });
  for (const file of files) {
    writeFileSync(join(work, file), read(file).replace('package squall;', `package squall.${sourceVersion};`));
  }
  const manifest = [
    `Agent-Class: squall.${sourceVersion}.Agent`,
    `Boot-Class-Path: ${sourceVersion}.jar`,
    'Can-Retransform-Classes: true',
  ];
  writeFileSync(join(work, 'manifest'), `${manifest.join('\n')}\n`);
  // The agent runs inside the application's JVM, which may be Java 8.
  run('javac', '--release', '8', '-g:none', '-proc:none', '-Xlint:-options', '-d', 'classes', ...files);
  run(
    'jar',
    '--create',
    '--date=2000-01-01T00:00:00Z',
    '--file=agent.jar',
    '--manifest=manifest',
    '-C',
    'classes',
    '.',
  );
  return readFileSync(join(work, 'agent.jar'));
}

if (import.meta.main) {
  const work = mkdtempSync(join(tmpdir(), 'squall-javac-'));
  try {
    const compiled = { version: sourceVersion, jar: compile(work).toString('base64') };
    writeFileSync(join(folder, 'compiled.json'), `${JSON.stringify(compiled, null, 2)}\n`);
  } finally {
    rmSync(work, { recursive: true });
  }
}
