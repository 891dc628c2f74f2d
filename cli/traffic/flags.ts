import { InvalidArgumentError } from 'commander';
import type * as z from 'zod';
import { Invalid } from '../../shared/units/scalar.ts';
import { badInput } from '../errors.ts';
import { onFile } from '../files.ts';
import { readWith } from '../options.ts';

/** Reads an option's value by the schema that templates use. */
export function readAs<T>(schema: z.ZodType<T>): (text: string) => T {
  return readWith((text) => {
    const { success, data, error } = schema.safeParse(text);
    if (success) return data;
    const issue = error.issues[0] as z.core.$ZodIssueCustom;
    throw new Invalid(issue.message, issue.params?.remedy ?? '');
  });
}

export function each<T>(read: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, read(text)];
}

export function splitPair(text: string, example: string): [string, string] {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError(`Write ${example}.`);
  return [text.slice(0, at), text.slice(at + 1)];
}

/** Makes bad input of a file that is damaged or out of reach. */
export function fileError(verb: string, path: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof Invalid) throw badInput(error.message, error.remedy);
    return onFile(verb, path, () => {
      throw error;
    });
  };
}

export function portError(error: NodeJS.ErrnoException & { port?: number }): never {
  if (error.syscall !== 'listen' && error.syscall !== 'getaddrinfo') throw error;
  throw badInput(`Cannot listen: ${error.message}.`, 'Choose another port, or stop what is using it.');
}
