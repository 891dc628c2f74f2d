import type { Command } from 'commander';
import { catalogue, findFault } from '../../shared/faults/catalogue.ts';
import type { FaultInfo } from '../../shared/faults/fault.ts';
import { suggest } from '../../shared/units/index.ts';
import { badInput } from '../errors.ts';
import { faultArguments, meaningOf } from '../fault-arguments.ts';
import { emit, style } from '../output.ts';
import { columns, table } from '../table.ts';

function describe(fault: FaultInfo): object {
  const { type, family, summary, disruption } = fault;
  return { type, family, summary, disruption, args: faultArguments(fault) };
}

function faultLines(fault: FaultInfo): string[] {
  const rows = faultArguments(fault).map((one) => [
    one.name,
    one.required ? style.yellow('required') : (one.default ?? ''),
    meaningOf(one),
  ]);
  return [
    `${style.bold(fault.type)}: ${fault.summary}`,
    '',
    ...table(['argument', 'default', 'meaning'], rows),
    '',
    `Use it under \`faults:\` in a template, or see \`squall inject ${fault.type} --help\`.`,
  ];
}

export function register(command: Command): void {
  const types = catalogue.map(({ type }) => type);
  command.argument('[type]', "show one fault's arguments").action((type?: string) => {
    if (type === undefined) {
      const rows = catalogue.map((fault) => [style.bold(fault.type), style.dim(fault.family), fault.summary]);
      return emit(catalogue.map(describe), () => columns(rows));
    }
    const fault = findFault(type);
    if (!fault) throw badInput(`There is no fault "${type}".`, suggest(type, types));
    emit(describe(fault), () => faultLines(fault));
  });
  // For completion. A typo is caught above, with a suggestion.
  for (const argument of command.registeredArguments) argument.argChoices = types;
}
