import * as z from 'zod';
import { catalogue } from '../faults/catalogue.ts';
import type { FaultInfo } from '../faults/fault.ts';
import { policyShape } from '../policy/shapes.ts';
import { formatDuration } from '../units/duration.ts';
import type { Form, Shape } from './document/shape.ts';
import { faultDuration, faultShape } from './faults.ts';
import { templateShape } from './shapes.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const oneOrMany = (item: JsonSchema): JsonSchema => ({ anyOf: [item, { type: ['array', 'null'], items: item }] });

/** For completion in editors. They describe what may be typed; `validate` judges the values. */
export function jsonSchemas(): Record<'template' | 'policy', JsonSchema> {
  return {
    template: { ...fileSchema('Squall template', templateShape), definitions: { fault: faultSchema() } },
    policy: fileSchema('squall.yaml', policyShape),
  };
}

export function fileSchema(title: string, shape: Shape): JsonSchema {
  const patternProperties = { '^(x-|\\$schema$)': {} };
  return { $schema: 'http://json-schema.org/draft-07/schema#', title, ...fromShape(shape), patternProperties };
}

function fromShape(shape: Shape): JsonSchema {
  const fields = Object.entries(shape).filter(([, { form }]) => !('special' in form && form.special === 'refused'));
  const required = fields.filter(([, field]) => field.required).map(([key]) => key);
  return {
    type: required.length > 0 ? 'object' : ['object', 'null'],
    properties: Object.fromEntries(
      fields.map(([key, { form, about }]) => [key, { description: about, ...fromForm(form) }]),
    ),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  };
}

function fromForm(form: Form): JsonSchema {
  if ('value' in form) return fromZod(form.value);
  if ('keys' in form) return fromShape(form.keys);
  if ('list' in form) return oneOrMany(fromForm(form.list));
  if ('named' in form) return { type: ['object', 'null'], additionalProperties: fromForm(form.named) };
  if ('anyOf' in form) return { anyOf: form.anyOf.map(fromForm) };
  return form.special === 'fault' ? { $ref: '#/definitions/fault' } : {};
}

function fromZod(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    target: 'draft-7',
    override: ({ jsonSchema }) => {
      if (!jsonSchema.orOne) return;
      const item = jsonSchema.items as JsonSchema;
      for (const key of ['orOne', 'type', 'items', 'maxItems']) delete jsonSchema[key];
      Object.assign(jsonSchema, oneOrMany(item));
    },
  });
  return json;
}

function faultSchema(): JsonSchema {
  const general = fromShape(faultShape);
  const type = {
    description: faultShape.type.about,
    type: 'string',
    examples: catalogue.map((fault) => fault.type),
  } as const;
  return { ...general, properties: { ...general.properties, type }, allOf: catalogue.map(argumentsOf) };
}

function argumentsOf({ type, summary, args, defaultDurationMs }: FaultInfo): JsonSchema {
  const { properties, required = [] } = fromZod(args);
  const description = `How long the fault is held${defaultDurationMs ? `; default ${formatDuration(defaultDurationMs)}` : ''}`;
  const needed = defaultDurationMs ? required : [...required, 'duration'];
  const duration = { description, ...fromZod(faultDuration) };
  return {
    if: { properties: { type: { const: type } }, required: ['type'] },
    // biome-ignore lint/suspicious/noThenProperty: a JSON Schema keyword
    then: {
      properties: {
        args: {
          description: summary,
          properties: { ...properties, duration },
          required: needed,
          additionalProperties: false,
        },
      },
      required: needed.length > 0 ? ['args'] : [],
    },
  };
}
