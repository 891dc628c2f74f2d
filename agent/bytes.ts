import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { unlessAbsent } from './files.ts';

function withFile<T>(path: string, flags: 'r' | 'r+', use: (descriptor: number) => T): T {
  const descriptor = openSync(path, flags);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** A process's memory gives EIO where nothing is mapped. */
export function readBytes(path: string, offset: number, length: number): Buffer | undefined {
  const bytes = Buffer.alloc(length);
  const read = (descriptor: number): Buffer => bytes.subarray(0, readSync(descriptor, bytes, 0, length, offset));
  return unlessAbsent(() => withFile(path, 'r', read), ['EIO']);
}

export function writeBytes(path: string, offset: number, bytes: Uint8Array): void {
  const written = withFile(path, 'r+', (descriptor) => writeSync(descriptor, bytes, 0, bytes.length, offset));
  if (written < bytes.length) throw new Error(`Only ${written} of ${bytes.length} bytes were written to ${path}.`);
}
