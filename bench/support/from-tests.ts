import { pathToFileURL } from 'node:url';
import { packagePath } from '../../shared/package-path.ts';

/** Loads a helper under test/. Those carry no types, so a plain import would fail the type check. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export function fromTests(path: string): Promise<any> {
  return import(pathToFileURL(packagePath('test', path)).href);
}
