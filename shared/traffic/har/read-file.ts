import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import * as z from 'zod';
import { formatSize, Invalid } from '../../units/index.ts';
import type { Entry } from '../calls.ts';
import { notesSchema, type RecordingNotes } from './notes.ts';
import { parseEntry, Unusable } from './parse.ts';
import { EntrySplitter } from './split.ts';

const MOST_ENTRY_BYTES = 256 * 2 ** 20;
const MOST_OUTLINE_BYTES = 64 * 2 ** 20;
const EXPORT_IT = 'Use a file from `squall record`, or one that a browser exported as HAR.';
const outlineSchema = z.object({ log: z.object({ entries: z.array(z.unknown()), _squall: notesSchema.optional() }) });

/** Entries are numbered from 1. */
export type Numbered = { number: number } & ({ entry: Entry } | { unusable: string });

export interface Recording {
  /** Absent from other programs' files. */
  notes?: RecordingNotes;
  /** Reads the file again, and holds one entry at a time. */
  entries(): AsyncIterable<Numbered>;
}

function numbered(text: Buffer, number: number, source: string): Numbered {
  try {
    if (!isUtf8(text)) throw new Error('it is not UTF-8');
    return { number, entry: parseEntry(text.toString()) };
  } catch (error) {
    if (error instanceof Unusable) return { number, unusable: error.message };
    throw damaged(source, number, (error as Error).message);
  }
}

export async function* numberedLines(lines: AsyncIterable<Buffer>, source: string): AsyncGenerator<Numbered> {
  let count = 0;
  for await (const line of lines) yield numbered(line, ++count, source);
}

function damaged(source: string, number: number, how: string): Invalid {
  return new Invalid(`${source}: entry ${number} is damaged: ${how}.`, 'Mend or remove that entry, or record again.');
}

async function* entriesOf(file: string, splitter = new EntrySplitter()): AsyncGenerator<Numbered> {
  let count = 0;
  for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
    if (splitter.outline === '' && !/^\s*(\{|$)/.test(chunk.toString('utf8', 0, 100))) {
      throw new Invalid(`${file} is not HAR, which is JSON in UTF-8 and not compressed.`, EXPORT_IT);
    }
    for (const text of splitter.read(chunk)) yield numbered(text, ++count, file);
    if ((splitter.pending ?? 0) > MOST_ENTRY_BYTES)
      throw damaged(file, count + 1, `it is over ${formatSize(MOST_ENTRY_BYTES)}`);
    if (splitter.outline.length > MOST_OUTLINE_BYTES) {
      throw new Invalid(`${file} has over ${formatSize(MOST_OUTLINE_BYTES)} outside log.entries.`, EXPORT_IT);
    }
  }
  if (splitter.pending !== undefined) throw damaged(file, count + 1, 'the file ends inside it');
}

/** Checks the whole file first, so that a damaged one is refused before anything is sent. Throws `Invalid`. */
export async function openRecording(file: string): Promise<Recording> {
  const splitter = new EntrySplitter();
  let count = 0;
  for await (const { number } of entriesOf(file, splitter)) count = number;
  let outline: unknown;
  try {
    outline = JSON.parse(new TextDecoder().decode(Buffer.from(splitter.outline, 'latin1')));
  } catch (error) {
    const position = Number(/position (\d+)/.exec(String(error))?.[1] ?? Infinity);
    const before = /"entries"\s*:\s*\[([\s,0]*)/.exec(splitter.outline.slice(0, position))?.[1] ?? '';
    const sound = before.replace(/[^0]/g, '').length;
    const where = sound > 0 ? `after entry ${sound}` : 'before its first entry';
    throw new Invalid(`${file} is not valid JSON, or is cut short, ${where}.`, EXPORT_IT);
  }
  const { data, error } = outlineSchema.safeParse(outline);
  if (!data)
    throw new Invalid(
      `${file} is not HAR: ${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}.`,
      EXPORT_IT,
    );
  const { entries, _squall: notes } = data.log;
  if (entries.length !== count) {
    const odd = entries.findIndex((entry) => entry !== 0);
    throw damaged(file, (odd < 0 ? count : odd) + 1, 'it is not an object');
  }
  return { notes, entries: () => entriesOf(file) };
}
