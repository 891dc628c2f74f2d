import { type Command, Option } from 'commander';
import { completionScripts, completions } from '../completion.ts';
import { badInput } from '../errors.ts';
import { emit } from '../output.ts';

const SET_UP = `
Add the line for your shell to its start-up file:
  source <(squall completion bash)
  source <(squall completion zsh)
  squall completion fish | source`;

export function register(command: Command): void {
  command
    .usage('bash|zsh|fish')
    .argument('[shell...]')
    .addOption(new Option('--for').hideHelp())
    .addHelpText('after', SET_UP)
    .action((words: string[], options: { for?: boolean }) => {
      if (options.for) {
        const found = completions(command.parent ?? command, words);
        return emit(found, () => found);
      }
      const script = Object.entries(completionScripts).find(([shell]) => shell === words.join(' '))?.[1];
      if (!script) throw badInput('Name one shell.', `Use one of: ${Object.keys(completionScripts).join(', ')}.`);
      emit({ script }, () => script);
    });
  // For completion only: with --for, the words are a command line.
  for (const argument of command.registeredArguments) argument.argChoices = Object.keys(completionScripts);
}
