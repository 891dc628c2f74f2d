import type { Command } from 'commander';
import pLimit from 'p-limit';
import type { Applied, TemplateSource } from '../../shared/api/routes.ts';
import type { Call } from '../../shared/aws/api-client.ts';
import type { Policy } from '../../shared/policy/policy.ts';
import { counted } from '../../shared/report/words.ts';
import { parseTemplates } from '../../shared/template/parse.ts';
import { formatProblem } from '../../shared/template/problem.ts';
import type { Template } from '../../shared/template/template.ts';
import { connect } from '../connect.ts';
import { badInput, CliError, explain } from '../errors.ts';
import { readSources, type Vars, varOption } from '../files.ts';
import { requireKnownVars } from '../known-vars.ts';
import { emit, note, print, style } from '../output.ts';
import { eachItem } from '../pages.ts';
import { readinessLines } from '../views/template.ts';

const FILES_AT_ONCE = 6;

function requireValid(sources: TemplateSource[], policy: Policy): Template[] {
  const ids = new Map<string, string>();
  const parsed = sources.map((source) => parseTemplates(source, policy, ids));
  const problems = parsed.flatMap((one) => one.problems);
  if (problems.length > 0)
    throw badInput(`${counted(problems.length, 'problem')}. Nothing was stored.`, undefined, problems);
  requireKnownVars(sources[0]?.vars ?? {}, parsed);
  for (const warning of parsed.flatMap((one) => one.warnings))
    note(`${style.yellow('warning:')} ${formatProblem(warning)}`);
  return parsed.flatMap((one) => one.templates);
}

/** A mistyped id excludes nothing. It is no error, since the other template may be applied later or run from a file. */
async function warnOfUnknownExclusions(call: Call, specs: Template[]): Promise<void> {
  const known = new Set(specs.map(({ id }) => id));
  const outside = specs.flatMap(({ id, exclusiveWith }) => exclusiveWith.map((other) => ({ id, other })));
  if (outside.every(({ other }) => known.has(other))) return;
  for await (const { id } of eachItem((paging) => call('listTemplates', paging))) known.add(id);
  for (const { id, other } of outside.filter(({ other }) => !known.has(other))) {
    note(`${style.yellow('warning:')} ${id} is exclusive-with "${other}", but no such template is applied.`);
  }
}

function appliedLines(applied: Applied): string[] {
  return [`${style.bold(applied.id)}: ${applied.change}, version ${applied.version}`, ...readinessLines(applied)];
}

async function apply(paths: string[], options: { var?: Vars }): Promise<void> {
  const sources = readSources(paths, options.var);
  const { call } = await connect();
  await warnOfUnknownExclusions(call, requireValid(sources, await call('policy', {})));
  const limit = pLimit(FILES_AT_ONCE);
  const results = await Promise.allSettled(sources.map((source) => limit(() => call('apply', { source }))));
  const templates = results.flatMap((result) => (result.status === 'fulfilled' ? result.value.templates : []));
  const failures = results.flatMap((result, at) =>
    result.status === 'rejected' ? [{ file: sources[at]?.file, ...explain(result.reason) }] : [],
  );
  const [first] = failures;
  if (!first) return emit({ templates }, () => templates.flatMap(appliedLines));
  for (const applied of templates) print(appliedLines(applied).join('\n'));
  const summary = `Applied ${sources.length - failures.length} of ${counted(sources.length, 'file')}.`;
  const message = [summary, ...failures.map((failure) => `${failure.file}: ${failure.message}`)].join('\n');
  throw new CliError(first.code, message, { ...first, remedy: first.remedy ?? 'Applying again is safe.' });
}

export function register(command: Command): void {
  command
    .argument('<file-or-dir...>', 'template files, or folders of them')
    .addOption(varOption())
    .addHelpText(
      'after',
      '\nChecks every file against the deployed policy first, and stores nothing if any is bad. Starts no run.',
    )
    .action(apply);
}
