import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../shared/package-path.ts';
import { tool } from '../hosts/tools.ts';
import { listNodeLibraries } from '../node-libraries.ts';

export const IMAGES = { pause: 'localhost/pause:1', busybox: 'localhost/busybox:1', shop: 'localhost/shop:1' };

interface ImageConfig {
  Env: string[];
  Cmd: string[];
}

function copyInto(root: string, source: string, path: string): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  copyFileSync(source, join(root, path));
}

function fillBusybox(root: string, tools: string): void {
  const busybox = ['debian/bin/busybox', 'debian/usr/bin/busybox'].map((path) => join(tools, path)).find(existsSync);
  if (!busybox) throw new Error(`${tools} holds no busybox. Remove that folder to fetch it again.`);
  copyInto(root, busybox, 'bin/busybox');
  const applets = execFileSync(busybox, ['--list'], { encoding: 'utf8' }).split('\n');
  for (const name of applets) if (name && name !== 'busybox') symlinkSync('busybox', join(root, 'bin', name));
}

/** No shell and no tools. Node itself is mounted from the node, which spares importing 120 MB at each start. */
function fillShop(root: string, libraries: string[]): void {
  for (const library of libraries) copyInto(root, library, library);
  copyInto(root, packagePath('dist/sandbox/shop.js'), 'shop.mjs');
}

/** Writes an archive that `ctr image import` takes, since no registry is in reach. */
export async function buildImages(work: string, tools: string): Promise<string> {
  const architecture = process.arch === 'arm64' ? 'arm64' : 'amd64';
  const build = async (
    name: string,
    RepoTags: string[],
    fill: (root: string) => void,
    config: ImageConfig,
  ): Promise<object> => {
    const root = join(work, name);
    mkdirSync(join(root, 'tmp'), { recursive: true });
    fill(root);
    await tool('tar', '-C', root, '-cf', `${root}.tar`, '.');
    const rootfs = { type: 'layers', diff_ids: [`sha256:${hash('sha256', readFileSync(`${root}.tar`))}`] };
    writeFileSync(`${root}.json`, JSON.stringify({ architecture, os: 'linux', config, rootfs }));
    return { Config: `${name}.json`, RepoTags, Layers: [`${name}.tar`] };
  };
  const libraries = listNodeLibraries();
  const manifest = await Promise.all([
    build('busybox', [IMAGES.pause, IMAGES.busybox], (root) => fillBusybox(root, tools), {
      Env: ['PATH=/bin'],
      Cmd: ['sleep', '2147483647'],
    }),
    build('shop', [IMAGES.shop], (root) => fillShop(root, libraries.files), {
      // The image has no ld.so.cache, so the loader would search only its built-in directories.
      Env: ['PATH=/bin', `LD_LIBRARY_PATH=${libraries.directories.join(':')}`],
      Cmd: ['node', '/shop.mjs'],
    }),
  ]);
  writeFileSync(join(work, 'manifest.json'), JSON.stringify(manifest));
  const files = ['manifest.json', 'busybox.json', 'busybox.tar', 'shop.json', 'shop.tar'];
  await tool('tar', '-C', work, '-cf', join(work, 'images.tar'), ...files);
  return join(work, 'images.tar');
}
