import * as z from 'zod';
import type { FaultInfo } from '../shared/faults/fault.ts';
import { formatDuration, formatSize } from '../shared/units/index.ts';

export interface FaultArgument {
  name: string;
  description: string;
  required: boolean;
  kind: 'value' | 'list' | 'map' | 'switch';
  /** As a user would type it. */
  default?: string;
  choices?: string[];
}

type Schema = z.core.JSONSchema.JSONSchema;

function kindOf({ type }: Schema): FaultArgument['kind'] {
  const types = [type].flat();
  if (types.includes('array')) return 'list';
  if (types.includes('object')) return 'map';
  return types[0] === 'boolean' ? 'switch' : 'value';
}

/** A schema holds its default without a unit, so this finds the spelling that reads back as the same value. */
function typedForm(field: z.ZodType, value: unknown): string | undefined {
  if (typeof value !== 'number') return value === undefined ? undefined : String(value) || undefined;
  const spellings = [`${value}%`, String(value), formatDuration(value), formatSize(value)];
  return spellings.find((text) => field.safeParse(text).data === value);
}

/** The description, and then the choices unless it names them all. */
export function meaningOf({ description, choices }: FaultArgument, showChoice = (choice: string) => choice): string {
  const unsaid = choices?.some((choice) => !description.includes(choice));
  return unsaid ? `${description} One of ${choices?.map(showChoice).join(', ')}.` : description;
}

/** What a user may write under `args`. */
export function faultArguments({ args, defaultDurationMs }: FaultInfo): FaultArgument[] {
  const fields: Record<string, z.ZodType> = (args as unknown as z.ZodObject).shape;
  const own = Object.entries(fields).map(([name, field]): FaultArgument => {
    const schema = z.toJSONSchema(field, { io: 'input', unrepresentable: 'any' });
    const absent = field.safeParse(undefined);
    return {
      name,
      description: schema.description ?? '',
      required: !absent.success,
      kind: kindOf(schema),
      default: typedForm(field, absent.data),
      choices: schema.examples as string[] | undefined,
    };
  });
  const fallback = defaultDurationMs === undefined ? undefined : formatDuration(defaultDurationMs);
  const description = 'How long the fault lasts.';
  return [...own, { name: 'duration', description, required: !fallback, kind: 'value', default: fallback }];
}
