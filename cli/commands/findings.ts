import type { Command } from 'commander';
import { connect } from '../connect.ts';
import { badInput } from '../errors.ts';
import { emit } from '../output.ts';
import { findingLines } from '../views/results.ts';

interface Options {
  app?: string;
  all?: boolean;
  dismiss?: string;
}

async function dismissFinding(id: string | undefined, reason: string): Promise<void> {
  if (id === undefined || !reason.trim()) {
    throw badInput(
      '--dismiss needs a finding and a reason.',
      'Write: squall findings ID --dismiss "why it is accepted"',
    );
  }
  const finding = await (await connect()).call('dismissFinding', { id, reason });
  emit(finding, () => findingLines(finding, false));
}

async function show(id: string | undefined, { app, all, dismiss }: Options): Promise<void> {
  if (dismiss !== undefined) return dismissFinding(id, dismiss);
  const { findings } = await (await connect()).call('findings', { app, all: id === undefined ? all : true });
  if (id === undefined) {
    const blocks = findings.map((finding) => findingLines(finding, false).join('\n'));
    return emit(findings, () => blocks.join('\n\n') || (all ? 'No findings.' : 'No open findings.'));
  }
  const finding = findings.find((one) => one.id === id);
  if (!finding) throw badInput(`There is no finding "${id}".`, '`squall findings --all` lists them.');
  emit(finding, () => findingLines(finding, true));
}

export function register(command: Command): void {
  command
    .argument('[id]', 'show one finding with its evidence')
    .option('--app <name>', 'only this app')
    .option('--all', 'closed findings too')
    .option('--dismiss <reason>', 'close this finding without a passing run; the audit records who and why')
    .action(show);
}
