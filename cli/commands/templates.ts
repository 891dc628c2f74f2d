import type { Command } from 'commander';
import { shortActor } from '../../shared/report/audit-words.ts';
import { dateTime, pairs } from '../../shared/report/words.ts';
import { connect } from '../connect.ts';
import { readCount } from '../options.ts';
import { emit, style } from '../output.ts';
import { firstItems } from '../pages.ts';
import { table } from '../table.ts';
import { templateLines, templateTable } from '../views/template.ts';

async function list(): Promise<void> {
  const { call } = await connect();
  const [templates] = await firstItems((paging) => call('listTemplates', paging));
  emit(templates, () =>
    templates.length > 0 ? templateTable(templates) : 'No templates. Store one with `squall apply`.',
  );
}

async function show(id: string, { version }: { version?: number }): Promise<void> {
  const template = await (await connect()).call('getTemplate', { id, version });
  const { source, version: shown } = template.shown;
  emit(template, () => [
    ...templateLines(template),
    '',
    style.dim(`# Version ${shown}, from ${source.file} ${pairs(source.vars)}`.trimEnd()),
    source.text.trimEnd(),
  ]);
}

async function history(id: string): Promise<void> {
  const { versions, approval } = await (await connect()).call('getTemplate', { id });
  const rows = versions.map(({ version, at, by }) => [
    String(version),
    dateTime(at),
    shortActor(by),
    approval?.version === version ? shortActor(approval.by) : '',
  ]);
  emit(versions, () => table(['version', 'applied', 'by', 'approval in force'], rows));
}

export function register(command: Command): void {
  command.command('list').description('List the applied templates and what blocks each').action(list);
  command
    .command('show')
    .description("Show a template's state and text")
    .argument('<id>', 'the template')
    .option('--version <number>', 'show the text of an earlier version', readCount)
    .action(show);
  command
    .command('history')
    .description('List its latest hundred versions')
    .argument('<id>', 'the template')
    .action(history);
}
