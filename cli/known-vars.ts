import { suggest } from '../shared/units/nearest.ts';
import { badInput } from './errors.ts';
import type { Vars } from './files.ts';

/** A misspelt `--var` would leave the default in force, and aim the fault somewhere else. */
export function requireKnownVars(vars: Vars, parsed: { variables: string[] }[]): void {
  const known = [...new Set(parsed.flatMap(({ variables }) => variables))];
  const unknown = Object.keys(vars).find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw badInput(`--var ${unknown}: no template has this variable.`, suggest(unknown, known));
}
