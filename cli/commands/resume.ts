import type { Command } from 'commander';
import { changedLines, eachTemplate } from '../each-template.ts';

export function register(command: Command): void {
  command.argument('<id...>', 'the templates').action((ids: string[]) =>
    eachTemplate(
      ids,
      (call, id) => call('resume', { id }),
      (template) => changedLines('resumed', template),
    ),
  );
}
