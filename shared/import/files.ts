import { type Dirent, existsSync, lstatSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Imported } from './import.ts';

/**
 * The file itself, or those in and below a folder that could hold experiments, sorted. What is there but cannot be
 * listed stands for itself, and reading it then gives the cause.
 */
export function importableFiles(path: string): string[] {
  let entries: Dirent[];
  try {
    entries = readdirSync(path, { withFileTypes: true });
  } catch {
    lstatSync(path);
    return [path];
  }
  return entries
    .filter(({ name }) => !/^\.|^node_modules$|^squall\.yaml$/.test(name))
    .flatMap((entry) => {
      if (entry.isDirectory()) return importableFiles(join(path, entry.name));
      // Reading a pipe would wait for ever.
      if (!entry.isFile() && !entry.isSymbolicLink()) return [];
      return /\.(ya?ml|json|template|sh|txt)$/i.test(entry.name) ? [join(path, entry.name)] : [];
    })
    .sort();
}

/** Writes a file for each template or, if any of the names is taken, none. Gives the names that are taken. */
export function writeTemplates(results: Imported[], folder: string): string[] {
  const files = results
    .flatMap(({ templates }) => templates)
    .map(({ id, text }) => ({ path: join(folder, `${id}.yaml`), text }));
  const taken = files.map(({ path }) => path).filter((path) => existsSync(path));
  if (taken.length > 0 || files.length === 0) return taken;
  mkdirSync(folder, { recursive: true });
  for (const { path, text } of files) writeFileSync(path, text, { flag: 'wx' });
  return [];
}
