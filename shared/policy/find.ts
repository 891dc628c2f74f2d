import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readSource, type SourceFile } from '../template/source-file.ts';

export const POLICY_FILE = 'squall.yaml';

/** The squall.yaml in `folder` or the nearest above it; failing that, the one that the sandbox runs with. */
export function findPolicy(
  folder: string = process.cwd(),
  sandbox = process.env.SQUALL_SANDBOX,
): SourceFile | undefined {
  const folders = [resolve(folder)];
  for (let at = resolve(folder); at !== dirname(at); at = dirname(at)) folders.push(dirname(at));
  if (sandbox) folders.push(sandbox);
  const file = folders.map((one) => join(one, POLICY_FILE)).find((one) => existsSync(one));
  return file === undefined ? undefined : readSource(file);
}
