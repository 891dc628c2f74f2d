import type { Command } from 'commander';
import { connect } from '../connect.ts';
import { limitOption, reasonOption } from '../options.ts';
import { emit, note } from '../output.ts';
import { firstItems } from '../pages.ts';
import { exitCodeOf } from '../run/exit-code.ts';
import { watchRun } from '../run/perform.ts';
import { addReportCommand } from '../run/report.ts';
import { runLines, runTable } from '../views/run.ts';

async function list({ template, limit }: { template?: string; limit: number }): Promise<void> {
  const { call } = await connect();
  const [runs, more] = await firstItems((paging) => call('listRuns', { template, ...paging }), limit);
  emit(runs, () => (runs.length > 0 ? runTable(runs) : 'No runs.'));
  if (more) note('There are older runs: raise --limit.');
}

async function show(id: string, { follow }: { follow?: boolean }): Promise<void> {
  const { call } = await connect();
  const current = await call('getRun', { id });
  const run = follow ? await watchRun(call, current) : current;
  emit(run, () => (follow ? [] : runLines(run)));
  if (follow) process.exitCode = exitCodeOf(run);
}

async function abort(id: string, { reason, detach }: { reason?: string; detach?: boolean }): Promise<void> {
  const { call } = await connect();
  const current = await call('abortRun', { id, reason });
  if (!detach && current.verdict && current.verdict !== 'aborted')
    note(`Run ${id} has ended, so there is nothing left to abort.`);
  const run = detach ? current : await watchRun(call, current);
  emit(run, () => (detach ? `Run ${id} ${run.verdict ? `has ended: ${run.verdict}` : 'is being aborted'}.` : []));
  process.exitCode = exitCodeOf(run, []);
}

export function register(command: Command): void {
  command
    .command('list')
    .description('List runs, newest first')
    .option('--template <id>', 'only the runs of this template')
    .addOption(limitOption(20))
    .action(list);
  command
    .command('show')
    .description("Show a run's timeline, evidence and verdict")
    .argument('<id>', 'the run')
    .option('--follow', 'watch it to its end and exit as `squall run` does; Ctrl-C leaves it running')
    .action(show);
  command
    .command('abort')
    .description('Stop a run and wait for its clean-up')
    .argument('<id>', 'the run')
    .addOption(reasonOption())
    .option('--detach', 'do not wait')
    .action(abort);
  addReportCommand(command);
}
