import type { Command } from 'commander';
import { dateTime } from '../../shared/report/words.ts';
import { changedLines, eachTemplate } from '../each-template.ts';

export function register(command: Command): void {
  command.argument('<id...>', 'the templates').action((ids: string[]) =>
    eachTemplate(
      ids,
      (call, id) => call('renew', { id }),
      (template) => changedLines(`expires ${dateTime(template.expiresAt)}`, template),
    ),
  );
}
