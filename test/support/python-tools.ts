import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../shared/package-path.ts';

export interface PythonTools {
  /** The path of one of the environment's programs, such as `python`. */
  program(name: string): string;
  /** Gives why it failed, if it did. */
  install(): string | undefined;
}

// The list is written last, so a half-made environment is made again. Whoever waited for the lock finds it whole.
const INSTALL = `
venv=$1; shift
[ "$(cat "$venv/installed" 2>/dev/null)" = "$*" ] && exit
python3 -m venv --clear "$venv" && "$venv/bin/pip" install --quiet "$@" && echo "$*" >"$venv/installed"`;

/** A virtual environment in `.cache/NAME` with these pinned packages. */
export function pythonTools(name: string, packages: string[]): PythonTools {
  const venv = packagePath('.cache', name);
  return {
    program: (program) => join(venv, 'bin', program),
    install() {
      mkdirSync(dirname(venv), { recursive: true });
      const args = [`${venv}.lock`, 'sh', '-c', INSTALL, 'sh', venv, ...packages];
      const { status, stdout, stderr, error } = spawnSync('flock', args, { encoding: 'utf8' });
      return status === 0 ? undefined : (error?.message ?? `${stdout}${stderr}`.trim());
    },
  };
}
