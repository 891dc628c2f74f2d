import type { Command } from 'commander';
import { type Vars, varOption } from '../files.ts';
import { addGateOptions, type GateOptions, runGate } from '../run/gate.ts';
import { subjectOf } from '../subject.ts';

const EXIT_CODES = `
Ctrl-C aborts the run and waits for its clean-up.

Exit codes: 0 passed, 1 failed, 2 bad input, 3 any other verdict or none, 4 clean-up unconfirmed.`;

export function register(command: Command): void {
  addGateOptions(command)
    .argument('<file-or-id>', 'a template file, or the id of an applied template')
    .addOption(varOption())
    .addHelpText('after', EXIT_CODES)
    .action(async (name: string, options: GateOptions & { var?: Vars }) =>
      runGate(await subjectOf(name, options.var), options),
    );
}
