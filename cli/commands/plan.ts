import type { Command } from 'commander';
import type { Subject } from '../../shared/api/routes.ts';
import { connect } from '../connect.ts';
import { EXIT } from '../errors.ts';
import { type Vars, varOption } from '../files.ts';
import { emit } from '../output.ts';
import { subjectOf } from '../subject.ts';
import { planLines } from '../views/plan.ts';

export async function showPlan(subject: Subject): Promise<void> {
  const preview = await (await connect()).call('plan', subject);
  emit(preview, () => planLines(preview));
  if (preview.refusal) process.exitCode = EXIT.noResult;
}

export function register(command: Command): void {
  command
    .argument('<file-or-id>', 'a template file, or the id of an applied template')
    .addOption(varOption())
    .addHelpText('after', '\nChanges nothing. Exits 3 when a run would be refused.')
    .action(async (name: string, options: { var?: Vars }) => showPlan(await subjectOf(name, options.var)));
}
