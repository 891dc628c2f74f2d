import { globSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import type { RecordedCall } from '../../sandbox/aws/endpoint.ts';
import { tools } from './tools.ts';

const MODEL_NAMES = { monitoring: 'cloudwatch', states: 'stepfunctions' };
const models = new Map();

function modelOf(service) {
  if (!models.has(service)) {
    const data = `${tools.program('..')}/lib/python*/site-packages/botocore/data`;
    const newest = globSync(`${data}/${MODEL_NAMES[service] ?? service}/*/service-2.json.gz`)
      .sort()
      .at(-1);
    models.set(service, JSON.parse(gunzipSync(readFileSync(newest))));
  }
  return models.get(service);
}

/** The patterns are Java's, which has escapes that JavaScript takes only outside Unicode mode. AWS matches them whole. */
function matches(pattern, text) {
  return new RegExp(`^(?:${pattern})$`, pattern.includes('\\p{') ? 'u' : '').test(text);
}

function* outOfRange({ min = -Infinity, max = Infinity }, amount, path, what) {
  if (!(amount >= min && amount <= max)) yield `${path}: ${what} ${amount} is not within ${min} to ${max}`;
}

function* structureProblems(model, { members, required = [] }, value, path) {
  // Outside JSON bodies a member may go by another name, in any case.
  const isCalled = (name, given) =>
    model.metadata.protocol === 'json'
      ? name === given
      : [name, members[name].locationName, members[name].queryName].some(
          (it) => it?.toLowerCase() === given.toLowerCase(),
        );
  const missing = new Set(required);
  for (const [given, inner] of Object.entries(value)) {
    const name = Object.keys(members).find((member) => isCalled(member, given));
    missing.delete(name);
    if (name) yield* shapeProblems(model, members[name].shape, inner, `${path}.${name}`);
    else yield `${path}.${given}: there is no such member`;
  }
  for (const name of missing) yield `${path}.${name}: it is required`;
}

function* shapeProblems(model, name, value, path) {
  const shape = model.shapes[name];
  const isQuery = model.metadata.protocol === 'query';
  switch (shape.type) {
    case 'structure':
      return yield* structureProblems(model, shape, value, path);
    case 'list': {
      const items = isQuery ? (value.member ?? value) : value;
      yield* outOfRange(shape, items.length, path, 'length');
      for (const item of items) yield* shapeProblems(model, shape.member.shape, item, `${path}[]`);
      return;
    }
    case 'map': {
      const pair = (entry) => [entry[shape.key.locationName ?? 'key'], entry[shape.value.locationName ?? 'value']];
      const entries = isQuery && value.entry ? value.entry.map(pair) : Object.entries(value);
      yield* outOfRange(shape, entries.length, path, 'length');
      for (const [key, inner] of entries) {
        yield* shapeProblems(model, shape.key.shape, key, `${path}{}`);
        yield* shapeProblems(model, shape.value.shape, inner, `${path}.${key}`);
      }
      return;
    }
    case 'string':
      if (typeof value !== 'string') return yield `${path}: ${JSON.stringify(value)} is not a string`;
      yield* outOfRange(shape, value.length, path, 'length');
      if (shape.pattern && !matches(shape.pattern, value)) yield `${path}: "${value}" is not ${shape.pattern}`;
      if (shape.enum && !shape.enum.includes(value)) yield `${path}: "${value}" is not one of its values`;
      return;
    case 'blob':
      return yield* outOfRange(shape, Buffer.byteLength(value, 'base64'), path, 'size');
    case 'integer':
    case 'long':
      if (!Number.isInteger(Number(value))) yield `${path}: ${value} is not whole`;
      return yield* outOfRange(shape, Number(value), path, 'value');
    case 'double':
    case 'float':
      return yield* outOfRange(shape, Number(value), path, 'value');
  }
}

/** Where a request breaks the model of its operation that botocore ships. */
export function modelProblems(call: Pick<RecordedCall, 'service' | 'action' | 'operation' | 'input'>): string[] {
  const { service, action, operation = action, input } = call;
  // No SDK operation stands behind our own API, or behind S3's form uploads.
  if (service === 'execute-api' || operation === 'PostObject') return [];
  const model = modelOf(service);
  const shape = model.operations[operation]?.input?.shape;
  if (!shape) return [`${service}.${operation}: there is no such operation`];
  return [...shapeProblems(model, shape, input, `${service}.${operation}`)];
}
