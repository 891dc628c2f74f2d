import { type Command, Option } from 'commander';
import { counted } from '../../shared/report/words.ts';
import { connect } from '../connect.ts';
import { killDirectly, pullKillSwitch } from '../kill-switch.ts';
import { reasonOption } from '../options.ts';
import { emit, style } from '../output.ts';

interface Options {
  release?: boolean;
  reason?: string;
  function?: string;
}

async function kill(options: Options): Promise<void> {
  if (options.release) {
    const result = await (await connect()).call('releaseKill', { reason: options.reason });
    emit(result, () =>
      result.released ? 'Kill switch released. Runs may start again.' : 'The kill switch was not engaged.',
    );
    return;
  }
  const killed = options.function
    ? await killDirectly(options.function, options.reason)
    : await pullKillSwitch(await connect(), options.reason);
  const { runs } = killed;
  emit(killed, () => [
    `${style.bold(style.red('Kill switch engaged.'))} No run starts until \`squall kill --release\`.`,
    runs.length > 0
      ? `Stopped ${counted(runs.length, 'run')}: ${runs.join(', ')}. \`squall status\` shows the clean-up.`
      : 'No run was live.',
  ]);
}

export function register(command: Command): void {
  command
    .option('--release', 'let runs start again')
    .addOption(reasonOption())
    .addOption(
      new Option('--function <name>', 'invoke this kill Lambda, asking neither CloudFormation nor the API').conflicts(
        'release',
      ),
    )
    .action(kill);
}
