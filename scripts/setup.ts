// Installs the dependencies if package-lock.json has changed, then builds. It imports only Node's own modules.
// package.json runs it with npm's own Node, because a `node` in an outdated node_modules/.bin comes first on PATH.
import { execFileSync, type StdioOptions } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

process.chdir(join(import.meta.dirname, '..'));
const STAMP_FILE = 'node_modules/.squall-lock-hash';
// Standard output belongs to the command that follows, which may print JSON.
const stdio: StdioOptions = ['ignore', 2, 2];

const { npm_command: command = '', npm_lifecycle_event: event } = process.env;
// A global install runs `prepare` without having installed the development dependencies here.
const justInstalled = event === 'prepare' && ['ci', 'install'].includes(command) && existsSync('node_modules/esbuild');
const lockHash = hash('sha256', readFileSync('package-lock.json'));
if (!justInstalled && (!existsSync(STAMP_FILE) || readFileSync(STAMP_FILE, 'utf8') !== lockHash)) {
  console.error('Installing dependencies...');
  // --ignore-scripts stops npm from running this file again as `prepare`.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  // An install from git passes its own settings down, and `--global` would send the dependencies elsewhere.
  execFileSync('npm', ['ci', ...flags, '--global=false', '--prefix=.'], { stdio });
}
writeFileSync(STAMP_FILE, lockHash);
await import('./build.ts');
