import type { Command } from 'commander';
import { eachTemplate } from '../each-template.ts';
import { reasonOption } from '../options.ts';
import { style } from '../output.ts';

export function register(command: Command): void {
  command
    .argument('<id...>', 'the templates')
    .addOption(reasonOption())
    .action((ids: string[], { reason }: { reason?: string }) =>
      eachTemplate(
        ids,
        (call, id) => call('pause', { id, reason }),
        ({ id }) => [`${style.bold(id)}: paused until \`squall resume ${id}\``],
      ),
    );
}
