import type { Command } from 'commander';
import { dateTime } from '../../shared/report/words.ts';
import type { Status } from '../../shared/run/fleet-state.ts';
import { connect } from '../connect.ts';
import { emit, style } from '../output.ts';
import { section, table } from '../table.ts';
import { runTable } from '../views/run.ts';

function statusLines({ killSwitch, runs, faulted, quarantined }: Status): string[] {
  const kill = killSwitch
    ? [
        `${style.bold('Kill switch:')} ${style.red('ENGAGED')} since ${dateTime(killSwitch.at)} by ${killSwitch.by}: ${killSwitch.reason}`,
        'No run starts until `squall kill --release`.',
      ]
    : [`${style.bold('Kill switch:')} off`];
  const faults = faulted.map((one) => [
    one.id,
    one.faults.join(' + '),
    one.runId,
    dateTime(one.since),
    dateTime(one.until),
  ]);
  const held = quarantined.map(({ id, runId, since, reason }) => [id, runId, dateTime(since), reason]);
  return [
    ...kill,
    ...section('Live runs', runTable(runs)),
    ...section('Faulted now', table(['target', 'faults', 'run', 'since', 'until'], faults)),
    ...section('Quarantined', table(['target', 'run', 'since', 'reason'], held)),
    ...(held.length > 0 ? ['Check each by hand, then run `squall hosts release ID`.'] : []),
  ];
}

export function register(command: Command): void {
  command.action(async () => {
    const status = await (await connect()).call('status', {});
    emit(status, () => statusLines(status));
  });
}
