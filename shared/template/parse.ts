import type { TemplateSource } from '../api/routes.ts';
import type { Policy } from '../policy/policy.ts';
import { Entry } from './document/entry.ts';
import { Report } from './document/report.ts';
import type { Problem } from './problem.ts';
import { readTemplate } from './read-template.ts';
import type { Template } from './template.ts';
import { Variables } from './variables.ts';

export interface ParsedTemplates {
  /** Empty if the file has any problem. */
  templates: Template[];
  problems: Problem[];
  /** What does not stop the file from being used. */
  warnings: Problem[];
  /** The names of the variables that the file declares or uses. */
  variables: string[];
}

/**
 * Every template of a YAML or JSON file, or everything that is wrong with it.
 *
 * With no `policy`, names that a policy would define are warnings, and their metrics are absent from the result,
 * which therefore must not be run. `ids` carries the ids seen so far, and their files, from one file to the next.
 */
export function parseTemplates(
  source: TemplateSource,
  policy: Policy | undefined,
  ids = new Map<string, string>(),
): ParsedTemplates {
  const report = new Report(source);
  const variables = new Variables(source.vars, source.text);
  const templates: Template[] = [];
  for (const tree of report.documents) {
    if (report.full) break;
    const root = new Entry(report, tree);
    if (!isTemplate(root)) continue;
    variables.fill(root);
    const template = readTemplate(root, policy);
    const firstFile = ids.get(template.id);
    if (firstFile !== undefined)
      root.at('id').fail(`another template in ${firstFile} has this id`, 'Give each template its own id.');
    else if (template.id) ids.set(template.id, source.file);
    templates.push(template);
  }
  if (templates.length === 0 && report.errors.length === 0) {
    report.errors.push({
      offset: 0,
      message: 'the file holds no template',
      remedy: 'Write id, target and faults; `squall init` writes an example.',
    });
  }
  return {
    templates: report.errors.length === 0 ? templates : [],
    problems: report.problems(report.errors),
    warnings: report.problems(report.warnings),
    variables: [...variables.names],
  };
}

/** A file of another kind gets one message, not one a key. */
function isTemplate(root: Entry): boolean {
  if (Array.isArray(root.tree.value))
    root.fail('a template is a map, not a list', 'Put a line of --- between templates.');
  else if (
    root.pairs().length > 0 &&
    ['id', 'target', 'faults'].every((key) => !root.has(key)) &&
    ['apiVersion', 'Resources', 'actions', 'preset'].some((key) => root.has(key))
  ) {
    const remedy = root.has('preset')
      ? 'A policy is read only from a file named squall.yaml.'
      : 'A template has id, target and faults.';
    root.fail('not a Squall template', remedy);
  } else return root.isMap;
  return false;
}
