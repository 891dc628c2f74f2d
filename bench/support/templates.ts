import { parseTemplates } from '../../shared/template/parse.ts';
import { formatProblem } from '../../shared/template/problem.ts';
import type { Guard, Template } from '../../shared/template/template.ts';
import { FREEZE } from './victim.ts';

export function freezeTemplate(duration: string, changes: object = {}): object {
  return {
    id: 'freeze',
    target: { app: 'orders', percent: '100%' },
    faults: [{ ...FREEZE, args: { ...FREEZE.args, duration } }],
    ...changes,
  };
}

/** With the defaults that a user gets. */
export function specOf(template: object): Template {
  const source = { file: 'bench.json', text: JSON.stringify(template), vars: {} };
  const { templates, problems } = parseTemplates(source, undefined);
  if (!templates[0]) throw new Error(problems.map((problem) => formatProblem(problem)).join('\n'));
  return templates[0];
}

export function guardOf(written: object): Guard {
  return specOf(freezeTemplate('1m', { observability: { guards: [written] } })).guards[0] as Guard;
}
