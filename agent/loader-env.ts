/** For a child that runs this Node. The launch document puts the runtime's directory first in LD_LIBRARY_PATH. */
export const NODE_LOADER_ENV: NodeJS.ProcessEnv = { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };

/** The runtime's libatomic.so.1 holds only the function that Node imports, so a tool that imports another would fail. */
export function restoreLibraryPath(): void {
  const hostPath = process.env.LD_LIBRARY_PATH?.split(':').slice(1).join(':');
  if (hostPath) process.env.LD_LIBRARY_PATH = hostPath;
  else delete process.env.LD_LIBRARY_PATH;
}
