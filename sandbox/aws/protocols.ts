import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Caller } from './identity.ts';
import { AwsError, type Call, header, type Reply, type Request, type Service, unsupported } from './service.ts';

export interface Operation {
  run(input: unknown, caller: Caller): unknown;
  resources(input: unknown): string[];
}

/** The schema holds the limits of AWS's API model. Make it strict, so that a field we would ignore is refused. */
export function operation<Input>(
  schema: z.ZodType<Input>,
  run: (input: Input, caller: Caller) => unknown,
  resources: (input: Input) => string[] = () => ['*'],
): Operation {
  const parse = (input: unknown): Input => {
    const result = schema.safeParse(input);
    if (!result.success) throw new AwsError('ValidationException', z.prettifyError(result.error));
    return result.data;
  };
  return { run: (input, caller) => run(parse(input), caller), resources: (input) => resources(parse(input)) };
}

export function operationCall(
  operations: Record<string, Operation>,
  { action, input, caller }: { action: string; input: unknown; caller: Caller },
  reply: (output: unknown) => Reply = jsonReply,
): Call {
  const found = Object.hasOwn(operations, action) ? operations[action] : undefined;
  if (!found) throw unsupported(`the operation ${action}`);
  return {
    action,
    input,
    resources: found.resources(input),
    answer: async () => reply(await found.run(input, caller)),
  };
}

export function parseJson(text: Buffer | string, code = 'SerializationException'): unknown {
  try {
    return JSON.parse(text.toString() || '{}');
  } catch (error) {
    throw new AwsError(code, (error as Error).message);
  }
}

export function jsonReply(output: unknown, status = 200): Reply {
  return { status, headers: { 'content-type': 'application/json' }, body: JSON.stringify(output ?? {}) };
}

export function jsonRefusal({ name, message, status, fields }: AwsError): Reply {
  const reply = jsonReply({ __type: name, message, ...fields }, status);
  return { ...reply, headers: { ...reply.headers, 'x-amzn-errortype': name } };
}

export function targetOf(request: Request): string {
  return header(request, 'x-amz-target')?.split('.').at(-1) ?? '';
}

export function jsonService(operations: Record<string, Operation>): Service {
  return {
    parse: (request, caller) =>
      operationCall(operations, { action: targetOf(request), input: parseJson(request.body), caller }),
    refuse: jsonRefusal,
  };
}

/** A list becomes `itemTag` elements inside its own, or repeats its own when there is no `itemTag`. */
export function xml(value: unknown, itemTag?: string): string {
  if (typeof value !== 'object' || value === null) {
    return String(value).replace(/[<>&\r]/g, (character) => `&#${character.charCodeAt(0)};`);
  }
  if (Array.isArray(value)) return value.map((item) => xml({ [itemTag ?? '']: item }, itemTag)).join('');
  return Object.entries(value)
    .filter(([, child]) => child !== undefined)
    .flatMap(([tag, child]) =>
      (Array.isArray(child) && !itemTag ? child : [child]).map((item) => `<${tag}>${xml(item, itemTag)}</${tag}>`),
    )
    .join('');
}

export function xmlReply(document: object, status = 200, itemTag?: string): Reply {
  return { status, headers: { 'content-type': 'text/xml' }, body: xml(document, itemTag) };
}

/** Turns `Filter.1.Value.2=x` into nested lists and objects. */
export function parseForm(body: Buffer): { action: string; input: Record<string, unknown> } {
  const root: Record<string, unknown> = Object.create(null);
  for (const [name, value] of new URLSearchParams(body.toString())) {
    const path = name.split('.').map((part) => (/^[1-9]\d{0,3}$/.test(part) ? Number(part) - 1 : part));
    let node = root;
    for (const [index, part] of path.entries()) {
      const next = path[index + 1];
      if (next === undefined) node[part] = value;
      else if (!Object.hasOwn(node, part)) node[part] = typeof next === 'number' ? [] : Object.create(null);
      node = node[part] as Record<string, unknown>;
    }
  }
  const { Action, Version: _, ...input } = root;
  return { action: String(Action), input };
}

export function queryRefusal({ name, message, status }: AwsError): Reply {
  const Type = status < 500 ? 'Sender' : 'Receiver';
  return xmlReply(
    { ErrorResponse: { Error: { Type, Code: name, Message: message }, RequestId: randomUUID() } },
    status,
  );
}

export function queryService(operations: Record<string, Operation>): Service {
  return {
    parse(request, caller) {
      const { action, input } = parseForm(request.body);
      return operationCall(operations, { action, input, caller }, (output) =>
        xmlReply({ [`${action}Response`]: { [`${action}Result`]: output } }, 200, 'member'),
      );
    },
    refuse: queryRefusal,
    throttled: new AwsError('Throttling', 'Rate exceeded'),
  };
}
