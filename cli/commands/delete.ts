import type { Command } from 'commander';
import type { Call } from '../../shared/aws/api-client.ts';
import { eachTemplate } from '../each-template.ts';
import { badInput } from '../errors.ts';
import { style } from '../output.ts';

async function remove(call: Call, id: string): Promise<object> {
  const result = await call('deleteTemplate', { id });
  // A mistyped id must not look like a schedule that has been stopped.
  if (!result.deleted) throw badInput('There is no such template.', '`squall templates list` shows them.');
  return result;
}

export function register(command: Command): void {
  command
    .argument('<id...>', 'the templates')
    .action((ids: string[]) =>
      eachTemplate(ids, remove, (_, id) => [`${style.bold(id)}: deleted; its audit records stay`]),
    );
}
