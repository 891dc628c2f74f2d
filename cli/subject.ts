import { existsSync, statSync } from 'node:fs';
import type { Subject } from '../shared/api/routes.ts';
import { badInput } from './errors.ts';
import { readSource, type Vars } from './files.ts';
import { requireKnownVars } from './known-vars.ts';

/** A file if there is one by that name or the name looks like a path; otherwise the id of an applied template. */
export async function subjectOf(fileOrId: string, vars?: Vars): Promise<Subject> {
  const isFile = existsSync(fileOrId) && !statSync(fileOrId).isDirectory();
  if (isFile || /[\\/]|\.(ya?ml|json)$/i.test(fileOrId)) {
    const source = readSource(fileOrId, vars);
    if (vars) {
      const parsed = (await import('../shared/template/parse.ts')).parseTemplates(source, undefined);
      // The API reports a file's problems, against the deployed policy.
      if (parsed.problems.length === 0 || parsed.variables.length > 0) requireKnownVars(vars, [parsed]);
    }
    return { source };
  }
  if (vars) {
    const remedy = 'Name the file, or apply it again with the new values.';
    throw badInput(
      `--var cannot change ${fileOrId}: an applied template keeps the values it was applied with.`,
      remedy,
    );
  }
  return { templateId: fileOrId };
}
