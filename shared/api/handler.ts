import * as z from 'zod';
import { Denied } from '../governance/denied.ts';
import type { Services } from '../ports/services.ts';
import type { Calls, RouteName } from './routes.ts';

/** The API cannot inject. */
export type ApiServices = Omit<Services, 'launcher' | 'metrics' | 'disruptor' | 'listenerReader'>;

export type Handler<Output> = (s: ApiServices, input: unknown, callerArn: string) => Promise<Output>;
export type Handlers<Name extends RouteName> = { [Route in Name]: Handler<Calls[Route]['output']> };

/** Objects are strict, so that a misspelt filter is refused and not ignored. */
export function handler<Shape extends z.ZodRawShape, Output>(
  shape: Shape,
  serve: (s: ApiServices, input: z.output<z.ZodObject<Shape>>, callerArn: string) => Promise<Output>,
): Handler<Output> {
  const schema = z.strictObject(shape);
  return async (s, input, callerArn) => {
    const parsed = schema.safeParse(input ?? {});
    if (!parsed.success) throw new Denied('invalid', 'bad-request', z.prettifyError(parsed.error));
    return serve(s, parsed.data, callerArn);
  };
}

/** A query string carries numbers as text. */
export function wholeNumber(least: number, most: number): z.ZodType<number, string | number> {
  const digits = z.string().regex(/^\d+$/, 'expected a whole number').transform(Number);
  return z.union([z.number(), digits], 'expected a whole number').pipe(z.int().min(least).max(most));
}

const YEAR_9999 = 253_370_764_800_000;

export const name = z.string().min(1).max(200);
export const reason = z.string().max(1000).optional();
export const time = wholeNumber(0, YEAR_9999).optional();
export const version = wholeNumber(1, 1e9).optional();
export const paging = { limit: wholeNumber(1, 1000).optional(), after: z.string().min(1).max(300).optional() };

export const source = z.strictObject({
  file: z.string().max(1000),
  text: z.string(),
  vars: z.record(z.string().max(200), z.string().max(10_000)).default({}),
});
