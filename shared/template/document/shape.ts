import type * as z from 'zod';
import type { Entry } from './entry.ts';

/** How a value may be written. The JSON Schema is generated from these. */
export type Form =
  | { value: z.ZodType }
  | { keys: Shape }
  | { list: Form }
  | { named: Form }
  | { anyOf: Form[] }
  | { special: 'fault' | 'anything' | 'refused' };

export interface Field<T = unknown> {
  form: Form;
  about: string;
  required?: boolean;
  read(entry: Entry): T;
}

export type Shape = Record<string, Field>;
export type Fields<S extends Shape> = { [Key in keyof S]: ReturnType<S[Key]['read']> };

/** One value; undefined when it is absent or wrong. */
export function value<T>(schema: z.ZodType<T>, about: string): Field<T | undefined> {
  return { form: { value: schema }, about, read: (entry) => (entry.present ? entry.parse(schema) : undefined) };
}

/** A list of values, less any that are wrong. */
export function values<T>(schema: z.ZodType<T>, about: string): Field<T[]> {
  const read = (entry: Entry): T[] =>
    entry
      .items()
      .map((item) => item.parse(schema))
      .filter((one) => one !== undefined);
  return { form: { list: { value: schema } }, about, read };
}

/** A map from names that users choose to values. */
export function namedValues<T>(schema: z.ZodType<T>, about: string): Field<Record<string, T>> {
  return {
    form: { named: { value: schema } },
    about,
    read: (entry) => readNamed(entry, (child) => child.parse(schema)),
  };
}

/** Something with a reader of its own, which the caller runs. */
export function part(form: Form, about: string): Field<Entry> {
  return { form, about, read: (entry) => entry };
}

export function parts(form: Form, about: string): Field<Entry[]> {
  return { form: { list: form }, about, read: (entry) => entry.items() };
}

export function required<T>(field: Field<T>): Field<T> {
  return { ...field, required: true };
}

/** Reads every key of a map, whatever is wrong with the others, so that all errors come out at once. */
export function readFields<S extends Shape>(entry: Entry, shape: S): Fields<S> {
  for (const [key] of entry.pairs()) {
    // Top-level x- keys hold anchors, and $schema points editors at the JSON Schema.
    const free = entry.path === '' && (key.startsWith('x-') || key === '$schema');
    if (!free && !Object.hasOwn(shape, key)) entry.rejectKey(key, Object.keys(shape));
  }
  const fields: Record<string, unknown> = {};
  for (const key in shape) {
    const field = shape[key] as Field;
    const child = entry.at(key);
    if (field.required && !child.present) child.fail('this key is required', `Add "${key}". ${field.about}.`);
    fields[key] = field.read(child);
  }
  return fields as Fields<S>;
}

export function readNamed<T>(entry: Entry, read: (child: Entry, name: string) => T | undefined): Record<string, T> {
  const pairs = entry.pairs().map(([name, child]) => [name, read(child, name)] as const);
  return Object.fromEntries(pairs.filter((pair): pair is [string, T] => pair[1] !== undefined));
}

/** Which one of `keys` the map has. Reports none, and more than one. */
export function oneOf<const Key extends string>(entry: Entry, keys: Key[], remedy: string): Key | undefined {
  const [first, ...others] = keys.filter((key) => entry.has(key));
  entry.lacks(keys, `one of ${keys.join(', ')} is required`, remedy);
  for (const other of others) entry.at(other).failKey(`cannot be combined with "${first}"`, 'Keep one of the two.');
  return first;
}

/** Refuses keys that would have no effect here. */
export function refuseKeys(entry: Entry, keys: string[], why: string): void {
  for (const key of keys) if (entry.has(key)) entry.at(key).failKey(why, 'Remove it.');
}

export function requireKey(entry: Entry, key: string, example: string): void {
  if (!entry.has(key)) entry.at(key).fail('this key is required', `Add it, such as ${key}: ${example}.`);
}

/** Drops undefined keys, so that a result equals itself after a trip through JSON or DynamoDB. */
export function defined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, one]) => one !== undefined)) as T;
}
