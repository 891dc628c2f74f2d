import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, globSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { expect } from 'vitest';
import { packagePath } from '../../../shared/package-path.ts';
import { canTestFaults } from '../../agent/support/needs.ts';
import { eventually, fault, type Rig } from '../../agent/support/rig.ts';
import type { TestHost } from '../../support/hosts.ts';
import { requirement } from '../../support/system-tools.ts';

export const CACHE = packagePath('.cache/jvm');
export const LATEST_JAVA = 25;

// The marker is written last, so an interrupted installation is repeated.
const INSTALL_JDK = `[ -e "$1/installed" ] ||
  { rm -rf "$1" && micromamba create -qy -p "$1" --override-channels -c conda-forge "openjdk=$2" && touch "$1/installed"; }`;

/** Returns the home directory of the machine's own JDK of this feature version, if it has one. */
function findSystemJdk(version: number): string | undefined {
  const versionLine = new RegExp(`^JAVA_VERSION="(1\\.)?${version}\\b`, 'm');
  return globSync('/usr/lib/jvm/*/release')
    .filter((releaseFile) => versionLine.test(readFileSync(releaseFile, 'utf8')))
    .map((releaseFile) => dirname(releaseFile))
    .find((home) => existsSync(`${home}/bin/javac`));
}

export function getJdkHome(version: number): string {
  return findSystemJdk(version) ?? `${CACHE}/jdk${version}`;
}

/** Installs the JDK from conda-forge unless the machine has it. Returns whether it is available. */
function installJdk(version: number): boolean {
  if (findSystemJdk(version)) return true;
  mkdirSync(CACHE, { recursive: true });
  const args = [`${CACHE}/install.lock`, 'sh', '-c', INSTALL_JDK, 'sh', getJdkHome(version), String(version)];
  const { status, stderr } = spawnSync('flock', args, { encoding: 'utf8' });
  return requirement(status === 0, `JDK ${version}, which micromamba did not install (${stderr?.trim()})`);
}

/** For `describe.runIf`. */
export function canTestJvms(versions: number[] = [LATEST_JAVA]): boolean {
  return canTestFaults() && versions.every(installJdk);
}

/**
 * Compiles `sources` to the class file version of Java `version`, and returns the output directory.
 * Test files run concurrently, so each passes a `name` of its own.
 */
export function compile(name: string, sources: string[], version = LATEST_JAVA, classPath: string[] = []): string {
  const outputDirectory = `${CACHE}/${name}-${version}`;
  mkdirSync(outputDirectory, { recursive: true });
  const options = ['-J-XX:TieredStopAtLevel=1', '-g', '-proc:none', '-nowarn', '-encoding', 'UTF-8'];
  const paths = ['-cp', [outputDirectory, ...classPath].join(':'), '-d', outputDirectory];
  const files = sources.flatMap((source) => globSync(`${source}.java`, { cwd: import.meta.dirname }));
  execFileSync(`${getJdkHome(version)}/bin/javac`, [...options, ...paths, ...files], {
    cwd: import.meta.dirname,
    stdio: 'pipe',
  });
  return outputDirectory;
}

export const AS_NOBODY = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];

export async function call(host: TestHost, action: string) {
  const [ms, ...words] = (await host.sh(`curl -sf -m 60 localhost:8080/${action}`)).split(' ');
  return { ms: Number(ms), result: words.join(' ') };
}

export const resultOf = async (host: TestHost, action: string) => (await call(host, action)).result;

/** Starts the shop as an ordinary user, from a copy that this user can read. Its output goes to /var/log/shop. */
export async function startShop(
  host: TestHost,
  classPath: string[],
  { version = LATEST_JAVA, options = [] as string[], before = AS_NOBODY, main = ['Shop'] } = {},
) {
  await host.sh(
    `mkdir /run/shop && mount -t tmpfs shop /run/shop && cp -r ${classPath.join(' ')} /run/shop && chmod -R a+rX /run/shop`,
  );
  // That user may not be able to reach the project's directory, which holds the installed JDKs.
  await host.sh('mkdir /run/jdk && mount --bind "$1" /run/jdk', getJdkHome(version));
  const java = '/run/jdk/bin/java';
  const copies = classPath.map((path) => `/run/shop/${basename(path)}`).join(':');
  const command = [...before, java, '-Xmx128m', '-XX:TieredStopAtLevel=1', ...options, '-cp', copies, ...main];
  const pid = await host.background(['sh', '-c', 'exec "$@" >/var/log/shop 2>&1', 'sh', ...command]);
  await eventually(async () => expect(await resultOf(host, 'price')).toBe('42')).catch(async () => {
    throw new Error(`The shop did not start: ${await host.sh('cat /var/log/shop')}`);
  });
  return pid;
}

export const inShop = (type: string, args: object, durationMs?: number) => ({
  faults: [fault(type, { port: 8080, ...args }, durationMs)],
});

/** Runs `during` under a fault, then ends the fault and waits until the JVM has cleaned up. Gives the last report. */
export async function underFault(rig: Rig, type: string, args: object, during: () => Promise<unknown>) {
  const step = rig.step(inShop(type, args));
  await step.launch();
  const tooSoon = () => step.sent('refused') ?? step.sent('ended');
  // The report of the injection waits for a proof, which needs the calls that follow.
  await eventually(() => tooSoon() ?? rig.host.sh('test -s /proc/$(pgrep -n -x java)/root/tmp/squall-*/status'));
  expect(tooSoon()).toBeUndefined();
  await during();
  step.stop('aborted', true);
  expect(await step.report('recovered')).toMatchObject({ recovered: true });
  const ended = await step.report('ended');
  expect(ended.left).toEqual([]);
  return ended;
}
