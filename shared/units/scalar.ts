import * as z from 'zod';

/** Why a value cannot be used, and what to write in its place. */
export class Invalid extends Error {
  readonly remedy: string;

  constructor(message: string, remedy: string) {
    super(message);
    this.remedy = remedy;
  }
}

export type Issues = Pick<z.RefinementCtx, 'issues'>;

/** Reports a problem from inside a zod transform or refinement. `path` is relative to the value at hand. */
export function complain(context: Issues, message: string, remedy: string, path: PropertyKey[] = []): never {
  context.issues.push({ code: 'custom', message, params: { remedy }, path, input: undefined, continue: true });
  return z.NEVER;
}

/** Runs a reader, and turns its `Invalid` into a zod issue. */
export function attempt<T>(context: Issues, read: () => T, path: PropertyKey[] = []): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Invalid)) throw error;
    context.issues.push({
      code: 'custom',
      message: error.message,
      params: { remedy: error.remedy },
      path,
      input: undefined,
    });
    return z.NEVER;
  }
}

/**
 * One typed value. Files and flags deliver text and programs may deliver numbers or booleans; `read` always gets text.
 * `hints` is its JSON Schema.
 */
export function scalar<T>(
  example: string,
  read: (text: string) => T,
  hints: Record<string, unknown> = {},
): z.ZodType<T> {
  // Hundreds are made at start-up, and `meta` would copy each.
  return z
    .unknown()
    .register(z.globalRegistry, { type: ['string', 'number'], ...hints })
    .transform((input, context) =>
      attempt(context, () => {
        if (input === undefined || input === null) throw new Invalid('a value is required', `Write ${example}.`);
        if (typeof input === 'object') throw new Invalid('expected one value, not a list or map', `Write ${example}.`);
        return read(String(input));
      }),
    );
}

/** Folds full-width digits and signs, which Chinese keyboards type, and trims. */
export function plain(text: string): string {
  return text.normalize('NFKC').trim();
}

export function within(value: number, min: number, max: number, show: (value: number) => string = String): number {
  if (value < min) throw new Invalid(`the least allowed is ${show(min)}`, `Use ${show(min)} or more.`);
  if (value > max) throw new Invalid(`the most allowed is ${show(max)}`, `Use ${show(max)} or less.`);
  return value;
}
