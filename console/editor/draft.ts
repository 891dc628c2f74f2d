import { Document, isAlias, isCollection, isMap, isScalar, isSeq, type Node, parseDocument, Scalar, visit } from 'yaml';
import type { FormField } from '../../shared/api/console-calls.ts';
import { mergedText, mergeEdits } from './merge.ts';

export type Path = (string | number)[];

/** Every value stays the text that was typed. */
const AS_TEXT = { schema: 'failsafe' } as const;
/** An alias whose anchor was removed is printed, for the validator to point at. */
const LAYOUT = { lineWidth: 0, verifyAliasOrder: false } as const;

/** The template's YAML is the only state. The form reads it through this, and each edit gives new YAML. */
export class Draft {
  readonly #text: string;
  readonly #document: Document;

  constructor(text: string) {
    this.#text = text;
    this.#document = parseDocument(text, AS_TEXT);
  }

  get isReadable(): boolean {
    const { errors, contents } = this.#document;
    return errors.length === 0 && (contents === null || isMap(contents));
  }

  has(path: Path): boolean {
    return this.#document.hasIn(path);
  }

  /** A list or map is shown on one line, without its brackets. Undefined for what only the YAML can show. */
  read(path: Path, kind: FormField['kind'] = 'value'): string | undefined {
    if (this.#blockedAt(path)) return undefined;
    const node = this.#document.getIn(path, true);
    if (node === undefined) return '';
    if (isScalar(node)) {
      const text = String(node.value ?? '').replace(/\n+$/, '');
      // An input drops line breaks.
      return text.includes('\n') ? undefined : text;
    }
    if (!(kind === 'list' ? isSeq(node) : kind === 'map' && isMap(node))) return undefined;
    if (!fitsOneLine(node as Node)) return undefined;
    const line = new Document((node as Scalar).toJS(this.#document), AS_TEXT);
    return line
      .toString({ ...LAYOUT, collectionStyle: 'flow' })
      .trim()
      .slice(1, -1)
      .trim();
  }

  /** Where each item of a list is. A lone item may be written without the list. */
  items(path: Path): Path[] {
    const node = this.#document.getIn(path, true);
    if (isSeq(node)) return node.items.map((_, at) => [...path, at]);
    return isMap(node) ? [path] : [];
  }

  write(path: Path, typed: string, kind: FormField['kind'] = 'value'): string {
    if (typed === '') return this.remove(path, { keepItem: true });
    const brackets = { list: `[${typed}]`, map: `{${typed}}` }[kind as string];
    const parsed = brackets === undefined ? undefined : parseDocument(brackets, AS_TEXT);
    return this.#edited((document) => {
      const known = document.getIn(path, true) as Node | undefined;
      const comment = known?.comment;
      if (parsed?.errors.length === 0) return set(document, path, Object.assign(parsed.contents as Node, { comment }));
      const scalar = isScalar(known)
        ? Object.assign(known, { value: typed })
        : Object.assign(new Scalar(typed), { comment });
      if (/^(null|~)$/i.test(typed)) scalar.type = Scalar.QUOTE_DOUBLE;
      set(document, path, scalar);
    });
  }

  replace(path: Path, value: object): string {
    return this.#edited((document) => set(document, path, document.createNode(value)));
  }

  append(path: Path, item: object): string {
    return this.#edited((document) => {
      const node = document.getIn(path, true);
      if (!isSeq(node)) set(document, path, document.createNode(isMap(node) ? [node] : []));
      document.addIn(path, document.createNode(item));
    });
  }

  /** Also removes the maps and lists that this leaves empty. */
  remove(path: Path, { keepItem = false } = {}): string {
    return this.#edited((document) => {
      if (document.hasIn(path)) document.deleteIn(path);
      for (let parent = path.slice(0, -1); parent.length > 0; parent = parent.slice(0, -1)) {
        const node = document.getIn(parent, true);
        if (!isCollection(node) || node.items.length > 0 || (keepItem && typeof parent.at(-1) === 'number')) return;
        document.deleteIn(parent);
      }
    });
  }

  /** Whether an alias or some text stands where a map would have to be. Writing there would destroy it. */
  #blockedAt(path: Path): boolean {
    return path.slice(1).some((_, at) => {
      const node = this.#document.getIn(path.slice(0, at + 1), true);
      return node !== undefined && !isCollection(node) && !(isScalar(node) && !node.value);
    });
  }

  #edited(edit: (document: Document) => void): string {
    const copy = this.#document.clone();
    edit(copy);
    // Printing respaces lines that the edit never touched, so only the difference that it makes goes into the text.
    const edited = copy.toString(LAYOUT);
    const patched = mergedText(mergeEdits(this.#document.toString(LAYOUT), edited, this.#text), () => 'mine');
    const reread = parseDocument(patched, AS_TEXT);
    return reread.errors.length === 0 && reread.toString(LAYOUT) === edited ? patched : edited;
  }
}

/** A list or map is written anew from its field, which would drop these. */
function fitsOneLine(collection: Node): boolean {
  let fits = true;
  visit(collection, {
    Node(_, node) {
      if (isAlias(node) || node.anchor || node.commentBefore || (node.comment && node !== collection)) fits = false;
    },
  });
  return fits;
}

/** A key with nothing after it is empty text, and becomes a map when something is put under it. */
function set(document: Document, path: Path, node: unknown): void {
  for (let length = 1; length < path.length; length++) {
    const parent = path.slice(0, length);
    if (isScalar(document.getIn(parent, true))) document.setIn(parent, document.createNode({}));
  }
  document.setIn(path, node);
}

/** As problems spell it. */
export function spell(path: Path): string {
  return path.map((part, at) => (typeof part === 'number' ? `[${part}]` : at > 0 ? `.${part}` : part)).join('');
}
