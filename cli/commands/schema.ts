import { Argument, type Command } from 'commander';
import { servicesShape } from '../../sandbox/services/parse.ts';
import { fileSchema, jsonSchemas } from '../../shared/template/json-schema.ts';
import { emit, toJson } from '../output.ts';

export function register(command: Command): void {
  command
    .addArgument(
      new Argument('[kind]', 'which file it describes').choices(['template', 'policy', 'services']).default('template'),
    )
    .action((kind: 'template' | 'policy' | 'services') => {
      const schema = kind === 'services' ? fileSchema('Squall sandbox services', servicesShape) : jsonSchemas()[kind];
      emit(schema, () => toJson(schema, 2));
    });
}
