import { dirname, resolve } from 'node:path';

/** For a child that gets an environment of its own: this Node may load its shared libraries through LD_LIBRARY_PATH. */
export const LOADER_ENV: Record<string, string> = process.env.LD_LIBRARY_PATH
  ? { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH }
  : {};

export interface NodeLibraries {
  /** The dynamic loader and each shared library, by the path under which this process loaded it. */
  files: string[];
  directories: string[];
}

export function listNodeLibraries(): NodeLibraries {
  // Otherwise the report makes a reverse DNS query for each open socket.
  Object.assign(process.report, { excludeNetwork: true });
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  // The vDSO has a name and no file.
  const files = sharedObjects.filter((path) => path.includes('/')).map((path) => resolve(path));
  return { files, directories: [...new Set(files.map(dirname))] };
}
