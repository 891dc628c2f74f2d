import * as z from 'zod';
import { nearest, suggest } from '../../units/nearest.ts';
import type { Report } from './report.ts';
import { trapAt } from './syntax.ts';
import { type Flaw, plainValue, type Tree } from './tree.ts';

/** A place in a document, which may be absent. Reading never throws: it reports, gives undefined and carries on. */
export class Entry {
  readonly tree: Tree;
  readonly path: string;
  readonly present: boolean;
  private readonly report: Report;
  /** Keys that an unknown key was probably meant to be. They are not reported as missing too. */
  private misspelt?: Set<string>;

  constructor(report: Report, tree: Tree, path = '', present = true) {
    this.report = report;
    this.tree = tree;
    this.path = path;
    this.present = present;
  }

  get text(): string | undefined {
    return typeof this.tree.value === 'string' ? this.tree.value : undefined;
  }

  get isMap(): boolean {
    return this.tree.value instanceof Map;
  }

  /** How many errors the file has so far, to tell whether a part of it was read cleanly. */
  get errorCount(): number {
    return this.report.errors.length;
  }

  /** So much is wrong with the file that reading more of it is a waste. */
  get hopeless(): boolean {
    return this.report.full;
  }

  at(key: string | number): Entry {
    const { value, keyOffset, offset, reported } = this.tree;
    const child = value instanceof Map ? value.get(String(key)) : Array.isArray(value) ? value[Number(key)] : undefined;
    const path = typeof key === 'number' ? `${this.path}[${key}]` : this.path ? `${this.path}.${key}` : key;
    if (child) return new Entry(this.report, child, path);
    const absent = { offset: keyOffset ?? offset, value: null, reported: reported || this.misspelt?.has(String(key)) };
    return new Entry(this.report, absent, path, false);
  }

  has(key: string): boolean {
    return this.tree.value instanceof Map && this.tree.value.has(key);
  }

  /** The items of a list. One item may stand without brackets, and a blank is an empty list. */
  items(): Entry[] {
    const { value } = this.tree;
    if (Array.isArray(value)) return value.map((_, index) => this.at(index));
    return value === null ? [] : [this];
  }

  /** The keys and values of a map. A blank is an empty map. */
  pairs(): [string, Entry][] {
    const { value } = this.tree;
    if (value instanceof Map) return [...value.keys()].map((key) => [key, this.at(key)]);
    if (value !== null) {
      const trap = typeof value === 'string' ? trapAt(this.report.text, this.tree.offset) : undefined;
      const found = Array.isArray(value) ? 'a list' : 'one value';
      this.fail(
        trap?.message ?? `expected keys and values, not ${found}`,
        trap?.remedy ?? 'Write "key: value" lines, or { key: value }.',
      );
      this.tree.reported = true;
    }
    return [];
  }

  fail(message: string, remedy: string): undefined {
    if (!this.tree.reported) this.report.errors.push(this.flaw(message, remedy));
  }

  /** For a key that is the mistake, whatever its value. */
  failKey(message: string, remedy: string): undefined {
    this.report.errors.push({ ...this.flaw(message, remedy), offset: this.tree.keyOffset ?? this.tree.offset });
  }

  warn(message: string, remedy: string): undefined {
    this.report.warnings.push(this.flaw(message, remedy));
  }

  /** Reports that none of `keys` is there, unless a misspelling of one has been reported. */
  lacks(keys: string[], message: string, remedy: string): undefined {
    if (!keys.some((key) => this.has(key) || this.misspelt?.has(key))) this.fail(message, remedy);
  }

  rejectKey(key: string, known: string[]): void {
    if (this.report.full) return;
    const meant = nearest(key, known);
    if (meant) this.misspelt = new Set(this.misspelt).add(meant);
    const trap = trapAt(this.report.text, this.at(key).tree.keyOffset ?? 0);
    const mistyped = trap?.value !== undefined && /[:：\u3000]/.test(key);
    this.at(key).failKey(
      mistyped ? trap.message : `unknown key "${key}"`,
      mistyped ? trap.remedy : suggest(key, known),
    );
  }

  /** Reads the value with a zod schema, and reports each issue at its own place. `handled` keys are left out of it. */
  parse<T>(schema: z.ZodType<T>, handled: string[] = []): T | undefined {
    if (this.tree.reported || this.report.full) return undefined;
    const result = schema.safeParse(handled.length > 0 ? this.without(handled) : plainValue(this.tree));
    if (result.success) return result.data;
    const { issues } = result.error;
    for (const issue of issues.filter((one) => one.code === 'unrecognized_keys')) {
      const known = issue.path.length === 0 ? [...keysOf(schema), ...handled] : [];
      for (const key of issue.keys) this.follow(issue.path).rejectKey(key, known);
    }
    for (const issue of issues.filter((one) => one.code !== 'unrecognized_keys')) {
      const remedy = issue.code === 'custom' ? issue.params?.remedy : undefined;
      const entry = this.follow(issue.path);
      const missing = !entry.present && issue.path.length > 0 && /required|undefined|nonoptional/.test(issue.message);
      if (missing) entry.fail('this key is required', `Add "${String(issue.path.at(-1))}". ${remedy ?? ''}`.trim());
      else entry.fail(issue.message, remedy ?? 'Correct the value; `squall faults` lists what each fault takes.');
    }
    return undefined;
  }

  /** The map as plain data, less some keys. */
  without(keys: string[]): Record<string, unknown> {
    const kept = this.pairs().filter(([key]) => !keys.includes(key));
    return Object.fromEntries(kept.map(([key, entry]) => [key, plainValue(entry.tree)]));
  }

  private follow(path: PropertyKey[]): Entry {
    return path.reduce<Entry>((entry, key) => {
      if (typeof key !== 'number') return entry.at(String(key));
      return Array.isArray(entry.tree.value) ? entry.at(key) : entry;
    }, this);
  }

  private flaw(message: string, remedy: string): Flaw {
    const { offset, keyOffset } = this.tree;
    return {
      offset: this.text === undefined ? (keyOffset ?? offset) : offset,
      path: this.path,
      value: this.text,
      message,
      remedy,
    };
  }
}

function keysOf(schema: z.ZodType): string[] {
  if (schema instanceof z.ZodPipe) return [schema.in, schema.out].flatMap((side) => keysOf(side as z.ZodType));
  return schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
}
