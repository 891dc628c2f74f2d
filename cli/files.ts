import { readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { Option } from 'commander';
import type { TemplateSource } from '../shared/api/routes.ts';
import { POLICY_FILE } from '../shared/policy/find.ts';
import { MAX_SOURCE_BYTES, sourceFilesIn } from '../shared/template/source-file.ts';
import { badInput, CliError, messageOf } from './errors.ts';
import { addPair } from './options.ts';

export type Vars = Record<string, string>;

/** `--var NAME=VALUE`, which gives `options.var?: Vars`. */
export function varOption(): Option {
  return new Option('--var <name=value>', 'set a template variable; may be repeated').argParser(addPair);
}

export function onFile<T>(verb: string, path: string, act: () => T): T {
  try {
    return act();
  } catch (error) {
    if (error instanceof CliError) throw error;
    const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
    throw badInput(`Cannot ${verb} ${path}: ${cause}.`);
  }
}

/** A UTF-8 file's text, less any byte order mark. */
export function readText(file: string, maxBytes = MAX_SOURCE_BYTES): string {
  const bytes = onFile('read', file, () => {
    const stats = statSync(file);
    if (stats.isDirectory()) throw badInput(`${file} is a folder.`, 'Name one file.');
    if (stats.size > maxBytes) throw badInput(`${file} has ${stats.size} bytes; at most ${maxBytes} are read.`);
    return readFileSync(file);
  });
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw badInput(`${file} is not UTF-8 text.`, 'Save it as UTF-8, not as UTF-16 ("Unicode") or a local code page.');
  }
}

export function writeText(file: string, text: string): void {
  onFile('write', file, () => writeFileSync(file, text));
}

export function readSource(file: string, vars: Vars = {}): TemplateSource {
  return { file, text: readText(file), vars };
}

function templatesUnder(path: string): string[] {
  return sourceFilesIn(path).filter((file) => file === path || basename(file) !== POLICY_FILE);
}

/** The named files, and the YAML and JSON files under the named folders (but not squall.yaml), each once. */
export function templateFiles(paths: string[]): string[] {
  const files = new Map<string, string>();
  for (const path of paths) {
    const found = onFile('read', path, () => templatesUnder(path));
    if (found.length === 0) throw badInput(`${path} holds no templates.`, 'Templates end in .yaml, .yml or .json.');
    for (const file of found) files.set(paths.length > 1 ? onFile('read', file, () => realpathSync(file)) : file, file);
  }
  return [...files.values()];
}

export function readSources(paths: string[], vars: Vars = {}): TemplateSource[] {
  return templateFiles(paths).map((file) => readSource(file, vars));
}
