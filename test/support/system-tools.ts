import { spawnSync } from 'node:child_process';
import { SYSTEM_PATH } from '../../sandbox/hosts/tools.ts';

const env = { ...process.env, PATH: `${process.env.PATH}:${SYSTEM_PATH}`, DEBIAN_FRONTEND: 'noninteractive' };
const APT = 'apt-get -qq -o DPkg::Lock::Timeout=300';
// Tests want a package's programs and not its service, so none is started, or left enabled for the next boot.
// The policy file binds only this script's children, in case it is killed before it can remove the file.
// Whoever waited for the lock finds the packages installed, and apt then does nothing.
const INSTALL = `
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
  trap 'rm -f $policy' EXIT
  printf '#!/bin/sh\\n[ -z "$NO_SERVICES" ] || exit 101\\n' >$policy; chmod +x $policy
fi
enabled() { find /etc/systemd/system -path '*.wants/*' 2>/dev/null; }
install() { NO_SERVICES=1 ${APT} install -y --no-install-recommends --no-upgrade "$@"; }
before=$(enabled)
install "$@" || { ${APT} update && install "$@"; }
enabled | grep -vxF "$before" | xargs -r -d '\\n' rm -f`;

/** A name is a program on PATH; an absolute path is any file. */
function isPresent(tool: string): boolean {
  const check = tool.startsWith('/') ? 'test -e "$1"' : 'command -v "$1"';
  return spawnSync('sh', ['-c', check, 'sh', tool], { env }).status === 0;
}

function assertSystemProject(): void {
  if (process.env.SQUALL_TEST_UNPRIVILEGED) {
    throw new Error(
      '`npm test` must need no root or package. Move this file to the project "system" in vitest.config.ts.',
    );
  }
}

/** For `describe.runIf`. When `met` is false it says why the suite is skipped, or throws under `CI=true`. */
export function requirement(met: boolean, what: string): boolean {
  assertSystemProject();
  if (met) return true;
  if (process.env.CI === 'true') throw new Error(`This suite needs ${what}, and CI=true forbids skipping it.`);
  process.stderr.write(`Skipping a suite that needs ${what}.\n`);
  return false;
}

/**
 * Installs what is missing, given each tool's Debian package:
 * `describe.runIf(systemTools({ nft: 'nftables' }))(...)`.
 */
export function systemTools(packages: Record<string, string>): boolean {
  assertSystemProject();
  const missing = (): string[] => Object.entries(packages).flatMap(([tool, name]) => (isPresent(tool) ? [] : [name]));
  const wanted = missing();
  if (wanted.length === 0) return true;
  const install = ['flock', '/run/lock/squall-system-tools', 'sh', '-c', INSTALL, 'sh', ...wanted];
  const [program = '', ...args] = process.getuid?.() === 0 ? install : ['sudo', '-n', '-E', ...install];
  const { stderr, error } = spawnSync(program, args, { env, encoding: 'utf8', maxBuffer: 2 ** 26 });
  const why = error?.message ?? stderr.trim().split('\n').at(-1);
  return requirement(
    missing().length === 0,
    `the Debian packages ${wanted.join(', ')}, which did not install (${why})`,
  );
}
