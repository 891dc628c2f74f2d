import { type Command, Option } from 'commander';
import { counted } from '../../shared/report/words.ts';
import { type ExportOptions, exportAudit } from '../audit/export.ts';
import { exportFormats } from '../audit/formats.ts';
import { verifyWhole } from '../audit/verify.ts';
import { connect } from '../connect.ts';
import { EXIT } from '../errors.ts';
import { limitOption } from '../options.ts';
import { emit, note, style } from '../output.ts';
import { eachItem, firstItems } from '../pages.ts';
import { table } from '../table.ts';
import { addSpanOptions, type TimeSpan } from '../time-span.ts';
import { auditLines } from '../views/audit.ts';

interface Filter extends TimeSpan {
  run?: string;
  template?: string;
  app?: string;
}

function addFilter(command: Command): Command {
  return addSpanOptions(command)
    .option('--run <id>', "only this run's records")
    .option('--template <id>', "only this template's records")
    .option('--app <name>', "only this app's records");
}

function filterOf({ run, template, app, from, to }: Filter): Filter {
  return { run, template, app, from, to };
}

async function list(options: Filter & { limit: number }): Promise<void> {
  const { call } = await connect();
  const query = { ...filterOf(options), order: 'newest' } as const;
  const [newest, more] = await firstItems((paging) => call('listAudit', { ...query, ...paging }), options.limit);
  const records = newest.toReversed();
  if (more) note('There are older records: raise --limit, or use `squall audit export`.');
  emit(records, () => auditLines(records));
}

async function verify({ from, to }: TimeSpan): Promise<void> {
  const { call } = await connect();
  const { problems, ...total } = await verifyWhole(call, { from, to });
  const ok = problems.length === 0;
  const rows = problems.map(({ kind, chain, sequence, message }) => [kind, chain, String(sequence ?? ''), message]);
  emit({ ok, ...total, problems }, () => [
    ...table(['problem', 'chain', 'record', 'detail'], rows),
    ok
      ? `${style.green('The audit is intact:')} ${counted(total.records, 'record')} checked.`
      : `${style.red('The audit is NOT intact:')} ${counted(rows.length, 'problem')} in ${counted(total.records, 'record')}.`,
    ...(total.awaitingSeal > 0
      ? [`${total.awaitingSeal} are too new to be sealed, and were checked only against their chains.`]
      : []),
  ]);
  if (!ok) process.exitCode = EXIT.failed;
}

async function exportRecords(options: Filter & ExportOptions): Promise<void> {
  const { call } = await connect();
  await exportAudit(
    eachItem((paging) => call('listAudit', { ...filterOf(options), ...paging })),
    options,
  );
}

export function register(command: Command): void {
  addFilter(command.command('list'))
    .description('Show the latest records, oldest first')
    .addOption(limitOption(100))
    .action(list);
  addSpanOptions(command.command('verify'))
    .description('Check the hash chains against their sealed copies, by whole UTC days; exits 1 on any problem')
    .action(verify);
  addFilter(command.command('export'))
    .description('Write every matching record as JSON Lines or CSV')
    .addOption(new Option('--format <name>', 'jsonl unless --out ends in .csv').choices(Object.keys(exportFormats)))
    .option('--out <file>', 'write a file in place of stdout')
    .action(exportRecords);
}
