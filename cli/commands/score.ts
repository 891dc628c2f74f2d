import type { Command } from 'commander';
import { connect } from '../connect.ts';
import { emit } from '../output.ts';
import { detailLines, scoreLines } from '../views/results.ts';

export function register(command: Command): void {
  command
    .option('--app <name>', 'only this app, with its scored runs and untried faults')
    .action(async ({ app }: { app?: string }) => {
      const { services } = await (await connect()).call('scores', { app });
      emit(services, () => {
        if (services.length === 0) return 'No scores. A run that passes or fails gives its service one.';
        return [...scoreLines(services), ...(app === undefined ? [] : services.flatMap(detailLines))];
      });
    });
}
