// To prepare a git dependency, npm runs `npm install` in a temporary clone, and passes `--global` on to it.
// That leaves the global package a link to the clone, which npm then deletes. So put a real copy in its place.
import { execFileSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';

const { npm_config_global_prefix: prefix = '', npm_package_name: name = '', _PACOTE_NO_PREPARE_: inner } = process.env;
const installed = join(prefix, 'lib/node_modules', name);
const clone = realpathSync('.');

if (!inner && basename(clone).startsWith('git-clone') && existsSync(installed) && realpathSync(installed) === clone) {
  const flags = ['--global', `--prefix=${prefix}`, '--ignore-scripts', '--loglevel=error'];
  const runNpm = (...args: string[]): unknown => execFileSync('npm', [...args, ...flags], { stdio: ['ignore', 2, 2] });
  runNpm('uninstall', name);
  runNpm('install', '--install-links', clone);
}
