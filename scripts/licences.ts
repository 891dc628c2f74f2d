import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';

const folders = new Set<string>();

export function noteBundled({ inputs }: Metafile): void {
  for (const file of Object.keys(inputs)) {
    const folder = file.match(/^[^:]*node_modules\/(@[^/]+\/)?[^/]+/)?.[0];
    if (folder) folders.add(folder);
  }
}

/** The bundles hold other people's code, whose licences ask that their notices go with it. */
export function bundledLicences(): string {
  const notices = [...folders].map((folder) => {
    const read = (file: string): string => readFileSync(join(folder, file), 'utf8').trim();
    const { name, version, license } = JSON.parse(read('package.json'));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)([-.]|$)/i.test(file));
    return [`${name} ${version} (${license})`, ...files.map(read)].join('\n\n');
  });
  return `${[...new Set(notices)].sort().join(`\n\n${'='.repeat(80)}\n`)}\n`;
}
