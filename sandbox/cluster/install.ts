import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cacheFolder } from '../../shared/cache-folder.ts';
import { SYSTEM_PATH } from '../hosts/tools.ts';

const VERSION = '1.34.3';
const FROM_CONDA = [`kubernetes-server=${VERSION}`, `kubernetes-client=${VERSION}`, 'etcd'];
const FROM_DEBIAN = ['containerd', 'runc', 'containernetworking-plugins', 'busybox-static', 'nftables'];
const INSTALLERS = {
  micromamba: 'micromamba, which fetches Kubernetes from conda-forge',
  'apt-get': 'apt-get, which fetches containerd from Debian or Ubuntu',
};

/** Something that the cluster needs and this machine lacks. */
export class ClusterUnavailable extends Error {}

export const toolsFolder = (): string => join(cacheFolder(), `kubernetes-${VERSION}`);

/** Finds the cluster's programs and their libraries. */
export function toolsEnv(tools: string): Record<string, string> {
  const triplet = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-linux-gnu`;
  const under = (...paths: string[]): string => paths.map((path) => join(tools, path)).join(':');
  return {
    PATH: `${under('conda/bin', 'debian/usr/bin', 'debian/usr/sbin')}:${SYSTEM_PATH}`,
    LD_LIBRARY_PATH: under(`debian/usr/lib/${triplet}`, `debian/lib/${triplet}`),
  };
}

async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  try {
    const env = { ...process.env, LC_ALL: 'C', MAMBA_ROOT_PREFIX: join(cwd, 'mamba') };
    return (await promisify(execFile)(program, args, { cwd, env })).stdout;
  } catch (cause) {
    const { code, stderr } = cause as { code?: string; stderr?: string };
    const missing = `The cluster needs ${INSTALLERS[program as keyof typeof INSTALLERS] ?? program}. Install it and try again.`;
    const hint = program === 'apt-get' ? ' `apt-get update` may help.' : '';
    const failed = `The cluster's programs did not install.${hint} ${program} said: ${stderr?.trim().slice(-400)}`;
    throw new ClusterUnavailable(code === 'ENOENT' ? missing : failed, { cause });
  }
}

async function unpackDebian(work: string): Promise<void> {
  const rehearsal = await run(work, 'apt-get', 'install', '--simulate', '--no-install-recommends', ...FROM_DEBIAN);
  const lacking = [...rehearsal.matchAll(/^Inst (\S+)/gm)].map(([, name]) => name as string);
  await run(work, 'apt-get', 'download', '-qq', ...new Set([...FROM_DEBIAN, ...lacking]));
  for (const file of readdirSync(work).filter((name) => name.endsWith('.deb'))) {
    await run(work, 'dpkg-deb', '--extract', file, 'tools/debian');
  }
}

/** Unpacks the cluster's programs into the cache, once, and gives their folder. Nothing is installed system-wide. */
export async function installCluster(onProgress?: (text: string) => void): Promise<string> {
  if (process.platform !== 'linux' || process.getuid?.() !== 0) {
    throw new ClusterUnavailable('The cluster needs Linux and root, because kubelet and containerd manage cgroups.');
  }
  const tools = toolsFolder();
  if (existsSync(tools)) return tools;
  onProgress?.(`Fetching Kubernetes ${VERSION} and containerd into ${tools}`);
  const work = mkdtempSync(`${tools}.part-`);
  try {
    mkdirSync(join(work, 'tools'));
    const conda = ['create', '-qy', '-p', join(work, 'tools/conda'), '--override-channels', '-c', 'conda-forge'];
    const fetches = await Promise.allSettled([run(work, 'micromamba', ...conda, ...FROM_CONDA), unpackDebian(work)]);
    for (const fetch of fetches) if (fetch.status === 'rejected') throw fetch.reason;
    // Another sandbox may have finished first.
    if (!existsSync(tools)) renameSync(join(work, 'tools'), tools);
    return tools;
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}
