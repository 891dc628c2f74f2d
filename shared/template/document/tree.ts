/** A value and where it stands in its file. Scalars stay the text that was typed; null is a blank. */
export interface Tree {
  offset: number;
  /** Where its key stands, in a map. */
  keyOffset?: number;
  value: string | null | Tree[] | Map<string, Tree>;
  /** Already reported, so that one mistake gives one message. */
  reported?: boolean;
}

/** A problem before its offset has become a line and column. */
export interface Flaw {
  offset: number;
  path?: string;
  value?: string;
  message: string;
  remedy: string;
}

/** Ends the reading of a whole file. */
export class Refusal extends Error {
  readonly flaw: Flaw;

  constructor(offset: number, message: string, remedy: string, value?: string) {
    super(message);
    this.flaw = { offset, value, message, remedy };
  }
}

export function plainValue({ value }: Tree): unknown {
  if (Array.isArray(value)) return value.map(plainValue);
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, child]) => [key, plainValue(child)]));
  return value;
}
