import type { Command } from 'commander';
import { changedLines, eachTemplate } from '../each-template.ts';
import { badInput } from '../errors.ts';
import { readCount } from '../options.ts';

export function register(command: Command): void {
  command
    .argument('<id...>', 'the templates')
    .option('--version <number>', 'the version that you reviewed; refuses if it has been edited since', readCount)
    .action((ids: string[], { version }: { version?: number }) => {
      if (version !== undefined && ids.length > 1)
        throw badInput('--version fits one template.', 'Approve them one by one.');
      return eachTemplate(
        ids,
        (call, id) => call('approve', { id, version }),
        (template) => changedLines(`version ${template.version} approved`, template),
      );
    });
}
