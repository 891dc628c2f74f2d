import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../cache-folder.ts';
import { RUNTIME } from './runtime.ts';

export type Processor = 'x64' | 'arm64';

export interface HashedFile {
  path: string;
  sha256: string;
}

export function hashedFile(path: string): HashedFile {
  return { path, sha256: createHash('sha256').update(readFileSync(path)).digest('hex') };
}

/** The Node that hosts run the agent on, from the cache or else from the npm registry. */
export function pinnedRuntime(processor: Processor): HashedFile {
  const name = `node-linux-${processor}`;
  const spec = `${name}@${RUNTIME.version}`;
  const file = `${name}-${RUNTIME.version}.tgz`;
  const pinned = RUNTIME.sha256[processor];
  const cache = cacheFolder();
  const cached = { path: join(cache, file), sha256: pinned };
  if (existsSync(cached.path) && hashedFile(cached.path).sha256 === pinned) return cached;

  const folder = mkdtempSync(join(cache, 'download-'));
  try {
    process.stderr.write(`Fetching ${spec}, which hosts run the agent on, into ${cache}\n`);
    // npm's own cache would hold a second copy, and may be in a home that cannot be written.
    const flags = ['--loglevel=error', '--cache', join(folder, 'npm'), '--pack-destination', folder];
    execFileSync('npm', ['pack', spec, ...flags], { stdio: 'pipe' });
    const fetched = hashedFile(join(folder, file));
    if (fetched.sha256 !== pinned) throw new Error(`its SHA-256 is ${fetched.sha256}, and Squall pins ${pinned}`);
    renameSync(fetched.path, cached.path);
    return cached;
  } catch (cause) {
    throw new Error(
      `Cannot fetch ${spec}: ${(cause as Error).message.trim()}\nCheck your npm registry, or put ${file} in ${cache}.`,
      { cause },
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
