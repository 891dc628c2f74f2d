import { accessSync, constants, lstatSync, mkdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';

/** Where downloads and synthesised stacks are kept. A home that cannot be written is no obstacle. */
export function cacheFolder(): string {
  try {
    const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'squall');
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
    return folder;
  } catch {
    return privateTemporaryFolder();
  }
}

function privateTemporaryFolder(): string {
  const user = process.getuid?.();
  const folder = join(tmpdir(), `squall-cache-${user}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Programs are run from the cache, and anyone could have taken this name first.
  const found = lstatSync(folder);
  if (found.isDirectory() && found.uid === user && (found.mode & 0o022) === 0) return folder;
  throw new Error(
    `Your cache cannot be written, and ${folder} is not yours alone. Set XDG_CACHE_HOME to your own folder.`,
  );
}
