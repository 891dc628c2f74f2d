import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** A path inside Squall's own package, the same from source, from a bundle and once installed. */
export function packagePath(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve('squall-chaos/package.json')), ...parts);
}
