import { closeSync, fsyncSync, openSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';

// A process's files vanish with it.
const ABSENT = ['ENOENT', 'ENOTDIR', 'ESRCH'];

export function errorCode(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? '';
}

export function errorText(error: unknown): string {
  return (error instanceof Error && (error.message || errorCode(error))) || String(error);
}

export function unlessAbsent<T>(read: () => T, also: string[] = []): T | undefined {
  try {
    return read();
  } catch (error) {
    if (ABSENT.includes(errorCode(error)) || also.includes(errorCode(error))) return undefined;
    throw error;
  }
}

export function readText(path: string, also?: string[]): string | undefined {
  return unlessAbsent(() => readFileSync(path, 'utf8'), also);
}

export function listFolder(path: string, also?: string[]): string[] {
  return unlessAbsent(() => readdirSync(path), also) ?? [];
}

export function readLink(path: string): string | undefined {
  return unlessAbsent(() => readlinkSync(path), ['EACCES', 'EPERM']);
}

/** For what the agent can do without, such as a priority or a note on a full disk. */
export function tryTo(act: () => void): boolean {
  try {
    act();
    return true;
  } catch {
    return false;
  }
}

export function appendSynced(path: string, text: string): void {
  writeFileSync(path, text, { flag: 'a', flush: true });
}

export function syncToDisk(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
