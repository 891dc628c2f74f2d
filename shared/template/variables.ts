import { nearest } from '../units/nearest.ts';
import type { Entry } from './document/entry.ts';
import type { Tree } from './document/tree.ts';
import { MAX_SOURCE_BYTES } from './source-file.ts';

const NAME = /^[\p{L}_][\p{L}\p{N}_-]*$/u;
const REFERENCE = /\$?\$\{ *([\p{L}_][^{}\s]{0,100}) *\}/gu;
const TAKES_A_TARGET = /^(vars|x-|description|observability\.(guards|metrics)|.*\.metric\.)/;

/** Fills `${name}` into the values of a file's documents, after parsing, so that a value cannot change the structure. */
export class Variables {
  /** Every name that the file declares or uses. */
  readonly names = new Set<string>();
  private readonly text: string;
  private readonly given: Map<string, string>;
  private readonly visited = new Set<Tree>();
  private values = new Map<string, string | undefined>();
  private budget = MAX_SOURCE_BYTES;

  constructor(given: Record<string, string>, text: string) {
    this.text = text;
    this.given = new Map(Object.entries(given));
  }

  fill(document: Entry): void {
    this.values = new Map(this.given);
    for (const [name, entry] of document.at('vars').pairs()) {
      this.names.add(name);
      if (!NAME.test(name))
        entry.failKey('not a variable name', 'Use letters, digits, - and _, starting with a letter.');
      if (entry.text === undefined && entry.tree.value !== null) {
        entry.fail('a variable holds text, not a list or map', 'Give it one value, or use a YAML anchor.');
      }
      // A default may use the variables above it.
      if (this.given.has(name)) this.visited.add(entry.tree);
      else this.visit(entry);
      this.values.set(name, this.given.get(name) ?? entry.text);
    }
    // Most files have no reference, nor an escape that could spell one.
    if (/\$\{|\\/.test(this.text)) this.visit(document);
  }

  private visit(entry: Entry): void {
    const { tree } = entry;
    if (this.visited.has(tree)) return;
    this.visited.add(tree);
    if (typeof tree.value === 'string') {
      const errorsBefore = entry.errorCount;
      tree.value = tree.value.replace(
        REFERENCE,
        (typed, name: string) => this.replacement(entry, typed, name) ?? typed,
      );
      if (entry.errorCount > errorsBefore) tree.reported = true;
    } else if (Array.isArray(tree.value)) for (const item of entry.items()) this.visit(item);
    else {
      for (const [key, child] of entry.pairs()) {
        if (key.includes('${')) child.failKey('a variable cannot stand in a key', 'Write the key out.');
        this.visit(child);
      }
    }
  }

  private replacement(entry: Entry, typed: string, name: string): string | undefined {
    if (typed.startsWith('$$')) return typed.slice(1);
    if (name === 'target.address' || name === 'target.id') {
      if (TAKES_A_TARGET.test(entry.path)) return `\${${name}}`;
      return entry.fail(`${typed} is filled in only in guards and metrics`, 'Write the value out.');
    }
    if (entry.hopeless) return undefined;
    this.names.add(name);
    const value = this.values.get(name);
    if (value === undefined) {
      const meant = this.values.has(name)
        ? undefined
        : nearest(name, [...this.values.keys(), 'target.address', 'target.id']);
      const remedy = `Pass --var ${name}=VALUE or give it a default under vars. For the text itself, write $${typed}.`;
      return entry.fail(`the variable "${name}" has no value`, meant ? `Did you mean \${${meant}}?` : remedy);
    }
    if (this.budget < 0) return '';
    this.budget -= value.length;
    return this.budget >= 0
      ? value
      : entry.fail('variables expand to more than 1 MB', 'Use fewer or shorter variables.');
  }
}
