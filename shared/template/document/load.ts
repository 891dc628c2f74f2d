import { type Event, parseEvents, YAMLException } from 'js-yaml';
import { MAX_SOURCE_BYTES } from '../source-file.ts';
import { trapAt } from './syntax.ts';
import { type Flaw, Refusal, type Tree } from './tree.ts';
import { TreeBuilder } from './tree-builder.ts';

const MAX_DEPTH = 32;
// Each repair parses the file again.
const MAX_REPAIRS = 500;
const MAX_REPARSED_LENGTH = 10_000_000;

export interface Loaded {
  /** Less the empty ones. */
  documents: Tree[];
  /** What offsets refer to. It has the same lines as the file. */
  text: string;
}

/** Reads a YAML or JSON file. What is wrong is added to `flaws`. */
export function loadTrees(typed: string, flaws: Flaw[]): Loaded {
  // Text copied from a web page has no-break spaces where YAML needs ordinary ones.
  let text = typed.replace(/^[ \u00a0-]*(?:\w[\w-]*:\u00a0+)?/gm, (start) => start.replaceAll('\u00a0', ' '));
  const masked = new Set<number>();
  try {
    checkText(text);
    for (let repairs = 0; ; repairs++) {
      const events = eventsOf(text);
      if (Array.isArray(events)) {
        const documents = new TreeBuilder(text, events, masked, flaws).documents();
        return { text, documents: documents.filter((tree) => tree.value !== null) };
      }
      const mayRepair = repairs < Math.min(MAX_REPAIRS, MAX_REPARSED_LENGTH / text.length);
      const repaired = mayRepair ? repair(text, events, masked, flaws) : undefined;
      if (repaired === undefined) throw syntaxRefusal(text, events);
      text = repaired;
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    flaws.push(error.flaw);
    return { text, documents: [] };
  }
}

function checkText(text: string): void {
  if (Buffer.byteLength(text) > MAX_SOURCE_BYTES)
    throw new Refusal(0, 'the file is over 1 MB', 'Split it into smaller files.');
  const fence = text.search(/^```/m);
  if (fence >= 0) throw new Refusal(fence, 'this is a Markdown code fence', 'Remove the lines that start with ```.');
  const garbled = text.search(/[\0\uFFFD]/);
  if (garbled >= 0) throw new Refusal(garbled, 'the file is not UTF-8 text', 'Save it with the encoding UTF-8.');
}

/** The parser stops at its first error. Gives a text that gets past it, for the two errors whose meaning is plain. */
function repair(text: string, { reason, mark }: YAMLException, masked: Set<number>, flaws: Flaw[]): string | undefined {
  const at = mark?.position ?? 0;
  // YAML forbids a closing bracket level with its key, but people write it and most tools take it.
  if (reason === 'deficient indentation' && /[\]}]/.test(text.charAt(at)))
    return `${text.slice(0, at)}  ${text.slice(at)}`;
  // A value that lacks quotes is reported and masked, so that the rest of the file is still checked.
  const trap = trapAt(text, at);
  if (!trap?.lacksQuotes) return undefined;
  const { offset, value } = trap;
  flaws.push(trap);
  masked.add(offset);
  return text.slice(0, offset) + 'x'.repeat(value.length) + text.slice(offset + value.length);
}

function syntaxRefusal(text: string, { reason, mark }: YAMLException): Refusal {
  const at = Math.min(mark?.position ?? 0, text.trimEnd().length);
  if (reason.includes('maxDepth'))
    return new Refusal(at, `nested more than ${MAX_DEPTH} levels deep`, 'Check the brackets and the indentation.');
  // A line with no proper colon is noticed only on the next one, and a // comment further down.
  const comment = text.slice(0, at).search(/^ *\/[/*]/m);
  const trap = trapAt(text, at) ?? trapAt(text, comment >= 0 ? comment : Math.max(0, text.lastIndexOf('\n', at - 1)));
  if (trap) return new Refusal(trap.offset, trap.message, trap.remedy, trap.value);
  const remedy = 'Check the indentation, brackets and quotes on this line and the one before it.';
  return new Refusal(at, `not valid YAML or JSON: ${reason}`, remedy);
}

function eventsOf(text: string): Event[] | YAMLException {
  try {
    return parseEvents(text, { maxDepth: MAX_DEPTH });
  } catch (error) {
    if (error instanceof YAMLException) return error;
    throw error;
  }
}
