import { closeSync, openSync } from 'node:fs';

/** A name for a Unix socket in `dir` that fits the kernel's 108 bytes however deep `dir` is. Valid until closed. */
export function shortSocketPath(dir: string, name: string): { path: string; close(): void } {
  const fd = openSync(dir, 'r');
  return { path: `/proc/self/fd/${fd}/${name}`, close: () => closeSync(fd) };
}
