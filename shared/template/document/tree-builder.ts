import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE, type ScalarEvent } from 'js-yaml';
import { type Flaw, Refusal, type Tree } from './tree.ts';

const MAX_ALIASED_VALUES = 100_000;

/** Turns the parser's events into trees, so that no scalar is ever taken for a number, a date or a boolean. */
export class TreeBuilder {
  private readonly text: string;
  private readonly events: Event[];
  /** Offsets of values that have been reported already. */
  private readonly masked: Set<number>;
  private readonly flaws: Flaw[];
  private readonly anchors = new Map<string, { tree: Tree; size: number }>();
  private next = 0;
  private size = 0;
  private aliased = 0;

  constructor(text: string, events: Event[], masked: Set<number>, flaws: Flaw[]) {
    this.text = text;
    this.events = events;
    this.masked = masked;
    this.flaws = flaws;
  }

  documents(): Tree[] {
    const trees: Tree[] = [];
    while (this.events[this.next++]) {
      this.anchors.clear();
      trees.push(...this.items(0));
    }
    return trees;
  }

  /** Whether the collection at hand has ended; if so, steps past its end. */
  private ended(): boolean {
    const ended = (this.events[this.next]?.type ?? EVENT_ID.POP) === EVENT_ID.POP;
    if (ended) this.next += 1;
    return ended;
  }

  /** A blank has no place of its own, and takes `near`. */
  private build(near: number): Tree {
    const event = this.events[this.next++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return { offset: near, value: null };
    const anchor = event.anchorStart < 0 ? undefined : this.text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return this.alias(anchor ?? '', event.anchorStart - 1);
    const sizeBefore = this.size++;
    const tree: Tree =
      event.type === EVENT_ID.SCALAR
        ? this.scalar(event, near)
        : {
            offset: event.start,
            value: event.type === EVENT_ID.MAPPING ? this.map(event.start) : this.items(event.start),
          };
    if (anchor !== undefined) this.anchors.set(anchor, { tree, size: this.size - sizeBefore });
    const tag = event.tagStart < 0 ? '!!' : this.text.slice(event.tagStart, event.tagEnd);
    if (/^!!(str|int|float|bool|map|seq)?$/.test(tag)) return tree;
    return this.broken(
      event.tagStart,
      tag,
      'YAML tags are not supported',
      'Remove the tag, or put the whole value in quotes.',
    );
  }

  private scalar(event: ScalarEvent, near: number): Tree {
    const { style, valueStart } = event;
    const value = getScalarValue(this.text, event);
    const quoted = style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED;
    const offset = valueStart < 0 ? near : valueStart - (quoted ? 1 : 0);
    if (this.masked.has(offset)) return { offset, value: null, reported: true };
    // A lone > opens a text block with nothing in it. Whoever typed it meant the sign.
    if (style === SCALAR_STYLE.FOLDED_BLOCK && value.trim() === '') return { offset: near, value: '>' };
    const blank = style === SCALAR_STYLE.PLAIN && (value === '' || value === '~' || value === 'null');
    return { offset, value: blank ? null : value };
  }

  /** An alias shares its anchor's tree, and is charged for that tree's size. */
  private alias(name: string, offset: number): Tree {
    const anchor = this.anchors.get(name);
    if (!anchor) {
      const remedy = `Define &${name} above it in this document or, if it is text, put it in quotes.`;
      return this.broken(offset, `*${name}`, 'YAML reads this as an alias, and it has no anchor', remedy);
    }
    this.size += anchor.size;
    this.aliased += anchor.size;
    if (this.aliased > MAX_ALIASED_VALUES) {
      throw new Refusal(
        offset,
        `aliases expand to more than ${MAX_ALIASED_VALUES} values`,
        'Use fewer aliases inside aliases.',
      );
    }
    return { ...anchor.tree };
  }

  private items(near: number): Tree[] {
    const items: Tree[] = [];
    while (!this.ended()) items.push(this.build(near));
    return items;
  }

  private map(near: number): Map<string, Tree> {
    const entries = new Map<string, Tree>();
    const merged: Tree[] = [];
    while (!this.ended()) {
      const { offset, value: key } = this.build(near);
      const tree = this.build(offset);
      tree.keyOffset = offset;
      if (key === '<<') merged.push(tree);
      else if (typeof key !== 'string' || key === '')
        this.broken(
          offset,
          undefined,
          'a key must be plain text',
          'Put a value that has brackets or braces in quotes.',
        );
      else if (key === '__proto__') this.broken(offset, key, 'this name cannot be a key', 'Choose another name.');
      else if (entries.has(key))
        this.broken(offset, key, 'the key is repeated', 'Keep one of the two. Between templates, put a line of ---.');
      else entries.set(key, tree);
    }
    for (const { value, offset, reported } of merged.flatMap((tree) =>
      Array.isArray(tree.value) ? tree.value : tree,
    )) {
      if (value instanceof Map) for (const [key, tree] of value) entries.set(key, entries.get(key) ?? tree);
      else if (!reported)
        this.broken(offset, undefined, 'only a map can be merged', 'Point << at the anchor of a map.');
    }
    return entries;
  }

  private broken(offset: number, value: string | undefined, message: string, remedy: string): Tree {
    this.flaws.push({ offset, value, message, remedy });
    return { offset, value: null, reported: true };
  }
}
