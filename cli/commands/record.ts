import { type Command, Option } from 'commander';
import * as z from 'zod';
import { requestArgs } from '../../shared/faults/http/arguments.ts';
import { recordArgs, recordingName, retention, settingsOf } from '../../shared/traffic/options.ts';
import { count, DAY, durationBetween, port, SECOND } from '../../shared/units/index.ts';
import { badInput } from '../errors.ts';
import { each, readAs } from '../traffic/flags.ts';
import { type LocalOptions, readDependency, readListen, readServer, recordHere } from '../traffic/record-locally.ts';
import type { HostOptions } from '../traffic/record-on-hosts.ts';

const USUAL_PORT = 8080;
const LISTS = ['redact', 'keep', 'dependency-port'];
const LOCAL = ['listen', 'to', 'out', 'dependency'];
const hostArgs = {
  port: port.describe(`The service's port (default: ${USUAL_PORT}).`),
  'dependency-port': port.describe('Also records HTTP and Redis calls to this port; may be repeated.'),
  retention,
  'open-connections': requestArgs['open-connections'],
};

/** Flags that are also arguments of `traffic-record`, checked and kept as typed. */
function addArgs(
  command: Command,
  args: Record<string, z.ZodType>,
  conflicts: string[],
): () => Record<string, unknown> {
  const options = Object.entries(args).map(([name, schema]): [string, Option] => {
    const check = (text: string): string => {
      readAs(schema)(text);
      return text;
    };
    const option = new Option(`--${name} <value>`, schema.description).conflicts(conflicts);
    return [name, LISTS.includes(name) ? option.argParser(each(check)) : option.argParser(check)];
  });
  for (const [, option] of options) command.addOption(option);
  return () =>
    Object.fromEntries(options.map(([name, option]) => [name, command.getOptionValue(option.attributeName())]));
}

export function register(command: Command): void {
  command.option('--duration <duration>', 'how long to record', readAs(durationBetween(SECOND, 7 * DAY)));
  const common = addArgs(command, recordArgs, []);
  command
    .optionsGroup('On this machine:')
    .option('--listen <[address:]port>', 'where clients call; on loopback unless an address is given', readListen)
    .option('--to <url>', 'the service', readServer)
    .option('--out <file>', 'the HAR file to write')
    .option(
      '--dependency <port=url>',
      'a port for the service to call in place of an HTTP or Redis URL',
      each(readDependency),
    )
    .optionsGroup('On hosts:')
    .addOption(new Option('--app <app>', "the hosts' app tag").conflicts(LOCAL))
    .addOption(
      new Option('--instance <count>', 'how many hosts (default: 1)')
        .argParser(readAs(count(1, 1000)))
        .conflicts(LOCAL),
    )
    .addOption(
      new Option('--name <name>', "the recording's name (default: the app)")
        .argParser(readAs(recordingName))
        .conflicts(LOCAL),
    );
  const onHosts = addArgs(command, hostArgs, LOCAL);
  command.action(async (options: Partial<LocalOptions & HostOptions>) => {
    const { listen, to, out, app, duration, instance = 1 } = options;
    if (listen && to && out) {
      return recordHere({ ...options, listen, to, out }, settingsOf(z.object(recordArgs).parse(common())));
    }
    if (!app || !duration)
      throw badInput('Say what to record.', 'Give --listen, --to and --out, or --app and --duration.');
    const args = { ...common(), ...onHosts(), duration: `${duration}ms` } as Record<string, unknown>;
    // The AWS SDK is loaded only for this.
    const { recordOnHosts } = await import('../traffic/record-on-hosts.ts');
    return recordOnHosts({ app, instance, name: options.name ?? app }, { ...args, port: args.port ?? USUAL_PORT });
  });
}
