import { parseDuration } from '../units/index.ts';
import { variablesIn } from './marks.ts';

/**
 * - `unreadable`: the file or folder cannot be opened.
 * - `invalid`: the source's own tool would not take it either.
 * - `no-experiment`: it is something else, such as a Helm chart or `blade status`.
 * - `no-fault`: the catalogue lacks the fault.
 * - `no-equivalent`: the catalogue has the fault, but Squall cannot express the rest.
 */
export type Cause = 'unreadable' | 'invalid' | 'no-experiment' | 'no-fault' | 'no-equivalent';

/** Why something cannot be imported. */
export class Unsupported extends Error {
  override readonly cause: Cause;

  constructor(reason: string, cause: Cause) {
    super(reason);
    this.cause = cause;
  }
}

export function refuse(reason: string, cause: Cause = 'no-equivalent'): never {
  throw new Unsupported(reason, cause);
}

export function invalid(reason: string): never {
  return refuse(reason, 'invalid');
}

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || value === '' || (typeof value === 'object' && !Object.keys(value).length);

/** A table's own entry, so that `constructor` in a file finds nothing. */
export function lookUp<T>(table: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

/** A map from the source that remembers which keys were read, so that none can be passed over in silence. */
export class Fields {
  private readonly values: Record<string, unknown>;
  private readonly prefix: string;
  private readonly read = new Set<string>();
  private readonly children = new Map<string, Fields[]>();

  /** `prefix` stands before each key in messages: `spec.` or `--`. */
  constructor(values: unknown, prefix = '') {
    if (!isBlank(values) && !isMap(values)) invalid(`${prefix.replace(/\.$/, '') || 'the document'} must be a map`);
    this.values = isMap(values) ? values : {};
    this.prefix = prefix;
  }

  /** CloudFormation spells FIS's keys with a capital. */
  private spelled(key: string): string {
    const capital = key.charAt(0).toUpperCase() + key.slice(1);
    return !Object.hasOwn(this.values, key) && Object.hasOwn(this.values, capital) ? capital : key;
  }

  name(key: string): string {
    return this.prefix + this.spelled(key);
  }

  keys(): string[] {
    return Object.keys(this.values);
  }

  has(key: string): boolean {
    return !isBlank(lookUp(this.values, this.spelled(key)));
  }

  raw(key: string): unknown {
    this.read.add(this.spelled(key));
    return lookUp(this.values, this.spelled(key));
  }

  /** For keys that have no bearing on the fault. Gives the names of those that are there. */
  skip(...keys: string[]): string[] {
    return keys.filter((key) => !isBlank(this.raw(key))).map((key) => this.name(key));
  }

  reject(key: string, reason: string, cause?: Cause): never {
    const value = this.raw(key);
    const shown = typeof value === 'string' ? ` = ${JSON.stringify(value.slice(0, 200))}` : '';
    return refuse(`${this.name(key)}${shown}: ${reason}`, cause);
  }

  invalid(key: string, reason: string): never {
    const value = this.raw(key);
    if (typeof value === 'string' && variablesIn(value).length > 0)
      this.reject(key, 'is known only once the stack is deployed; write the value');
    return this.reject(key, reason, 'invalid');
  }

  forbid(key: string, reason: string, cause?: Cause): void {
    if (this.has(key)) this.reject(key, reason, cause);
  }

  missing(key: string): never {
    return invalid(`${this.name(key)} is missing`);
  }

  text(key: string): string | undefined {
    const value = this.raw(key);
    if (isBlank(value)) return undefined;
    return typeof value === 'object' ? this.invalid(key, 'must be one plain value') : String(value);
  }

  need(key: string): string {
    return this.text(key) ?? this.missing(key);
  }

  number(key: string): number | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    return /^\d{1,15}(\.\d+)?$/.test(text.trim()) ? Number(text) : this.invalid(key, 'must be a number');
  }

  needNumber(key: string): number {
    return this.number(key) ?? this.missing(key);
  }

  flag(key: string): boolean {
    return this.choose(key, { true: true, false: false }, 'false', 'invalid');
  }

  /** In milliseconds. A bare number is taken only if `bareUnitMs` says what it counts. */
  duration(key: string, bareUnitMs?: number): number | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    if (/^\d+$/.test(text) && (bareUnitMs || text === '0')) return Number(text) * (bareUnitMs ?? 0);
    try {
      return parseDuration(text);
    } catch {
      return this.invalid(key, 'must be a duration with a unit, such as 30s');
    }
  }

  /** The table's entry for the value, in any letter case. */
  choose<T>(key: string, table: Record<string, T>, fallback?: string, cause?: Cause): T {
    const text = (this.text(key) ?? fallback ?? this.missing(key)).toLowerCase();
    const found = Object.entries(table).find(([name]) => name.toLowerCase() === text);
    return found ? found[1] : this.reject(key, `only ${Object.keys(table).join(', ')} can be imported`, cause);
  }

  /** Like `choose`, where the value names the fault. */
  chooseFault<T>(key: string, table: Record<string, T>): T {
    return this.choose(key, table, undefined, 'no-fault');
  }

  list(key: string): string[] {
    const value = this.raw(key);
    if (isBlank(value)) return [];
    const items: unknown[] = Array.isArray(value) ? value : [value];
    return items.map((item) => (typeof item === 'object' ? this.invalid(key, 'must list plain values') : String(item)));
  }

  /** A list written as `a,b`. */
  commaList(key: string): string[] {
    const items = this.text(key)
      ?.split(',')
      .flatMap((item) => item.trim() || []);
    // An empty list would narrow nothing.
    return items?.length === 0 ? this.invalid(key, 'lists nothing') : (items ?? []);
  }

  /** A map of names to text, such as labels. */
  pairs(key: string): Record<string, string> {
    const map = this.at(key);
    return Object.fromEntries(map.keys().map((name) => [name, map.text(name) ?? '']));
  }

  at(key: string): Fields {
    return this.children.get(key)?.[0] ?? this.adopt(key, this.raw(key));
  }

  /** A map that is written as JSON inside a string. */
  json(key: string): Fields {
    const value = this.raw(key);
    let parsed = value;
    try {
      if (typeof value === 'string' && value !== '') parsed = JSON.parse(value);
    } catch {
      this.invalid(key, 'is not valid JSON');
    }
    return this.adopt(key, parsed);
  }

  each(key: string): Fields[] {
    const value = this.raw(key) ?? [];
    if (!Array.isArray(value)) this.invalid(key, 'must be a list');
    const items = this.children.get(key) ?? value.map((item, at) => new Fields(item, `${this.name(key)}[${at}].`));
    this.children.set(key, items);
    return items;
  }

  /** Reads `value` in place of what stands under `key`. */
  adopt(key: string, value: unknown, prefix = `${this.name(key)}.`): Fields {
    const child = new Fields(value, prefix);
    this.children.set(key, [child]);
    return child;
  }

  unread(): string[] {
    const own = this.keys().filter((key) => !this.read.has(key) && this.has(key));
    const below = [...this.children.values()].flat().flatMap((child) => child.unread());
    return [...own.map((key) => this.name(key)), ...below];
  }
}
