import { basename, dirname, relative, resolve, sep } from 'node:path';
import type { Command } from 'commander';
import { findPolicy, POLICY_FILE } from '../../shared/policy/find.ts';
import { parsePolicy } from '../../shared/policy/parse.ts';
import { counted } from '../../shared/run/outcomes.ts';
import { parseTemplates } from '../../shared/template/parse.ts';
import { formatProblem, type Problem } from '../../shared/template/problem.ts';
import { readSource, type SourceFile, sourceFilesIn } from '../../shared/template/source-file.ts';
import { badInput } from '../errors.ts';
import { onFile, type Vars, varOption } from '../files.ts';
import { requireKnownVars } from '../known-vars.ts';
import { emit, isJson, note, style } from '../output.ts';

const isPolicy = ({ file }: SourceFile): boolean => basename(file) === POLICY_FILE;

function readAll(paths: string[]): SourceFile[] {
  const files = paths.flatMap((path) => {
    const found = onFile('read', path, () => sourceFilesIn(path));
    if (found.length === 0) throw badInput(`${path} holds no templates.`, 'Templates end in .yaml, .yml or .json.');
    return found;
  });
  const distinct = new Map(files.map((file) => [resolve(file), file]));
  return [...distinct.values()].map((file) => onFile('read', file, () => readSource(file)));
}

/**
 * A squall.yaml among the files governs the templates in and below its folder.
 * The rest get the usual one or, with none, one that was named on the command line.
 */
function policyFinder(sources: SourceFile[], paths: string[]): (template: SourceFile) => SourceFile | undefined {
  const given = sources.filter(isPolicy).sort((a, b) => resolve(b.file).length - resolve(a.file).length);
  const found = onFile('read', POLICY_FILE, () => findPolicy());
  const usual =
    found &&
    (given.find(({ file }) => resolve(file) === resolve(found.file)) ?? { ...found, file: relative('.', found.file) });
  const named = given.findLast(({ file }) => paths.includes(file));
  return (template) =>
    given.find(({ file }) => resolve(template.file).startsWith(dirname(resolve(file)) + sep)) ?? usual ?? named;
}

function validate(paths: string[], { var: vars = {} }: { var?: Vars }): void {
  const sources = readAll(paths);
  const policyFor = policyFinder(sources, paths);
  const governing = sources.map((source) => (isPolicy(source) ? source : policyFor(source)));
  const policies = new Map(
    [...new Set(governing)].flatMap((source) => (source ? [[source, parsePolicy(source)] as const] : [])),
  );
  const ids = new Map<string, string>();
  const results = sources.flatMap((source, index) => {
    if (isPolicy(source)) return [];
    const policyFile = governing[index];
    const policy = policyFile && policies.get(policyFile)?.policy;
    const result = parseTemplates({ ...source, vars }, policy, ids);
    // A broken policy is reported itself; that its names went unchecked would only add noise.
    return { ...result, file: source.file, warnings: policyFile && !policy ? [] : result.warnings };
  });

  const problems = [...policies.values(), ...results].flatMap((result) => result.problems);
  if (problems.length > 0) {
    const files = new Set(problems.map(({ file }) => file));
    throw badInput(`${counted(problems.length, 'problem')} in ${counted(files.size, 'file')}.`, undefined, problems);
  }
  requireKnownVars(vars, results);
  const warnings = results.flatMap((result) => result.warnings);
  const templates = results.flatMap(({ file, templates: found }) => found.map(({ id }) => ({ id, file })));
  const policyFiles = [...policies.keys()].map(({ file }) => file);
  if (!isJson()) showWarnings(warnings);
  emit({ valid: true, templates, policies: policyFiles, warnings }, () => [
    ...policyFiles.map((file) => `${style.green('valid')} ${file}`),
    ...templates.map(({ id, file }) => `${style.green('valid')} ${file}: ${id}`),
  ]);
}

/** A name that went unchecked is mentioned once, however many templates use it. */
function showWarnings(warnings: Problem[]): void {
  const shown = new Set<string>();
  for (const warning of warnings) {
    const key = `${warning.path.startsWith('target') ? `${warning.file}:${warning.line}` : warning.value} ${warning.message}`;
    if (!shown.has(key)) note(`${style.yellow('warning:')} ${formatProblem(warning)}`);
    shown.add(key);
  }
}

export function register(command: Command): void {
  command
    .argument('<file-or-dir...>', 'templates, squall.yaml, or folders of them')
    .addOption(varOption())
    .addHelpText('after', '\nNeeds no AWS account. Shows every problem at once, and exits 2 if there is any.')
    .action(validate);
}
