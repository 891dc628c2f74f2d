import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { commandTable } from './command-table.ts';
import { badInput, EXIT, showError } from './errors.ts';
import { emit, isJson, note, setJson } from './output.ts';

function addJsonOption(command: Command): void {
  if (!command.options.some(({ long }) => long === '--json')) command.option('--json', 'print JSON, errors too');
  for (const child of command.commands) addJsonOption(child);
}

function fullName(command: Command): string {
  return command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();
}

function throwOnUsageError(command: Command): void {
  command.exitOverride((error) => {
    if (error.exitCode === 0) throw error;
    const message = error.code === 'commander.help' ? 'Name a command.' : error.message.replace(/^error: /, '');
    throw badInput(message, `See \`${fullName(command)} --help\`.`);
  });
  for (const child of command.commands) throwOnUsageError(child);
}

/** The command tree, with the arguments and options of the commands that `wanted` picks. */
export async function buildProgram(wanted: (name: string) => boolean): Promise<Command> {
  const program = new Command('squall')
    .description(manifest.description)
    .enablePositionalOptions()
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage()}`.replace(/ \[(options|command)\]/g, ''),
    })
    .configureOutput({
      writeOut: (text) => emit({ text }, () => text.trimEnd()),
      writeErr: (text) => note(text.trimEnd()),
      outputError: () => {},
    })
    .version(manifest.version)
    .hook('preAction', (_, command) => void command.setOptionValue('json', isJson()));
  for (const [name, { summary, group, load }] of commandTable) {
    const command = program.command(name).summary(summary).description(summary).helpGroup(group);
    if (wanted(name)) (await load()).register(command);
  }
  addJsonOption(program);
  throwOnUsageError(program);
  return program;
}

/** Runs one command line. A command gives its own exit code by setting `process.exitCode`. */
export async function runProgram(words: string[]): Promise<void> {
  // `--json` may stand anywhere before `--`, and must be known before any usage error is shown.
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  const rest = words.filter((word, at) => word !== '--json' || at > end);
  setJson(rest.length < words.length);
  try {
    const asked = rest[0] === 'help' ? rest[1] : rest[0];
    const program = await buildProgram((name) => name === asked || (asked === 'completion' && rest.includes(name)));
    await program.parseAsync(rest, { from: 'user' });
  } catch (error) {
    process.exitCode = error instanceof CommanderError ? EXIT.ok : showError(error);
  }
}
