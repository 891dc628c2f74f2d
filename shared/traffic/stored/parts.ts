import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { UploadForm } from '../../ports/leases.ts';
import type { RecordingNotes } from '../har/notes.ts';
import type { Transfer } from './transfer.ts';

/** Some entries from one source, which is a host or an upload: HAR, one entry a line, in gzip. */
export interface PartLink {
  source: string;
  url: string;
}

export function sourceOfPart(key: string): string {
  return key.slice(key.lastIndexOf('/') + 1);
}

/** Stores one source's entries and notes. `form` is asked each time, since forms expire. */
export function partWriter(
  transfer: Transfer,
  source: string,
  form: () => UploadForm,
): (entries: string[], notes: RecordingNotes) => Promise<void> {
  const name = source.replace(/[^\w.-]/g, '_');
  let [written, noted] = [0, ''];
  return async (entries, notes) => {
    const text = JSON.stringify(notes);
    if (entries.length > 0) {
      const part = await promisify(gzip)(entries.join('\n'), { level: 3 });
      // After a failure the next part takes this number, so one that was counted as dropped does not stay.
      await transfer.upload(form(), `parts/${String(written).padStart(8, '0')}/${name}`, part);
    }
    if (text !== noted) await transfer.upload(form(), `notes/${name}`, text);
    written += Math.min(1, entries.length);
    noted = text;
  };
}

async function* linesOf<Part>(parts: Part[], load: (part: Part) => Promise<Buffer>): AsyncGenerator<Buffer, undefined> {
  for (const part of parts) {
    const text = await promisify(gunzip)(await load(part));
    for (let from = 0; from < text.length;) {
      const end = text.indexOf('\n', from);
      yield text.subarray(from, end < 0 ? undefined : end);
      from = end < 0 ? text.length : end + 1;
    }
  }
}

/** The entries of all sources in order of time, with one part of each in memory. */
export async function* mergedLines<Part extends { source: string }>(
  parts: Part[],
  load: (part: Part) => Promise<Buffer>,
): AsyncGenerator<Buffer> {
  const sources = [...new Set(parts.map(({ source }) => source))].map((name) => {
    const own = parts.filter(({ source }) => source === name);
    return linesOf(own, load);
  });
  const heads = await Promise.all(sources.map(async (lines) => (await lines.next()).value));
  for (;;) {
    // Each line opens with its time in ISO 8601.
    let first = -1;
    for (const [at, head] of heads.entries()) {
      if (head && (first < 0 || head.compare(heads[first] as Buffer) < 0)) first = at;
    }
    if (first < 0) return;
    yield heads[first] as Buffer;
    heads[first] = (await sources[first]?.next())?.value;
  }
}
