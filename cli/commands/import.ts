import { resolve } from 'node:path';
import type { Command } from 'commander';
import { importableFiles, writeTemplates } from '../../shared/import/files.ts';
import { type Imported, importSources, type Source } from '../../shared/import/import.ts';
import { oneLine } from '../../shared/import/render.ts';
import { findPolicy, POLICY_FILE } from '../../shared/policy/find.ts';
import { parsePolicy } from '../../shared/policy/parse.ts';
import type { Policy } from '../../shared/policy/policy.ts';
import { MAX_SOURCE_BYTES, readSource, type SourceFile } from '../../shared/template/source-file.ts';
import { badInput, EXIT, messageOf } from '../errors.ts';
import { onFile } from '../files.ts';
import { emit, isJson, note, style } from '../output.ts';

const COLOURS = { imported: style.green, changed: style.yellow, refused: style.red };

async function readInput(): Promise<SourceFile> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_SOURCE_BYTES) break;
  }
  return { file: 'stdin', text: Buffer.concat(chunks).toString() };
}

function readFile(file: string): Source {
  try {
    return onFile('read', file, () => readSource(file));
  } catch (error) {
    return { file, unreadable: messageOf(error) };
  }
}

function filesIn(path: string): string[] {
  const files = onFile('read', path, () => importableFiles(path));
  if (files.length === 0)
    throw badInput(`${path} holds nothing to import.`, 'Files end in .yaml, .yml, .json, .template, .sh or .txt.');
  return files;
}

/** The one that `validate` would hold the templates to. */
function usualPolicy(): Policy | undefined {
  const source = onFile('read', POLICY_FILE, () => findPolicy());
  if (!source) return undefined;
  const { policy, problems } = parsePolicy(source);
  if (!policy) throw badInput(`${source.file} is not valid.`, undefined, problems);
  return policy;
}

function describe({ file, line, status, templates, reasons }: Imported): string {
  const ids = templates.map(({ id }) => id).join(', ');
  return [
    `${COLOURS[status](status)} ${oneLine(file)}:${line}${ids && `: ${ids}`}`,
    ...reasons.map((reason) => `  ${reason}`),
  ].join('\n');
}

async function importAll(paths: string[], { out }: { out?: string }): Promise<void> {
  const named = paths.flatMap((path) => (path === '-' ? path : filesIn(path)));
  const files = new Map(named.map((file) => [resolve(file), file])).values();
  const sources = await Promise.all(files.map((file) => (file === '-' ? readInput() : readFile(file))));
  const results = importSources(sources, usualPolicy());
  const taken = out === undefined ? [] : onFile('write to', out, () => writeTemplates(results, out));
  if (taken.length > 0)
    throw badInput(
      `Nothing was written, since these exist: ${taken.join(', ')}.`,
      'Move them, or choose another --out.',
    );

  const counts = { imported: 0, changed: 0, refused: 0 };
  for (const { status } of results) counts[status] += 1;
  const texts = results.flatMap(({ templates }) => templates.map(({ text }) => text));
  emit({ ...counts, results }, () => (out === undefined && texts.length > 0 ? texts.join('---\n').trimEnd() : []));
  if (!isJson()) {
    for (const result of results) note(describe(result));
    note(`${counts.imported} imported, ${counts.changed} imported with changes, ${counts.refused} refused.`);
    if (texts.length > 0) note('Read the comments at the top of each template, and set its vars before you run it.');
  }
  if (counts.refused > 0) process.exitCode = EXIT.badInput;
}

export function register(command: Command): void {
  command
    .argument('<file-or-dir...>', 'Chaos Mesh, ChaosBlade or FIS files, folders of them, or - for standard input')
    .option('--out <dir>', 'write a file for each template in place of printing them; never overwrites')
    .addHelpText(
      'after',
      '\nNeeds no AWS account. Templates go to stdout and the summary to stderr.\nExits 0 if everything was imported, and 2 if anything was refused; the rest is still imported.',
    )
    .action(importAll);
}
