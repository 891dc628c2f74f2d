import type { Call } from '../../shared/aws/api-client.ts';
import { TRACEPARENT } from '../../shared/traffic/calls.ts';
import { noCounts, type RecordingNotes } from '../../shared/traffic/har/notes.ts';
import { type Numbered, numberedLines, type Recording } from '../../shared/traffic/har/read-file.ts';
import { entryText } from '../../shared/traffic/har/write.ts';
import type { HarFile } from '../../shared/traffic/har/write-file.ts';
import { type RedactionRules, Redactor } from '../../shared/traffic/redact.ts';
import { atOnce } from '../../shared/traffic/slices.ts';
import type { StoredRecording } from '../../shared/traffic/stored/catalogue.ts';
import { mergedLines, type PartLink, partWriter } from '../../shared/traffic/stored/parts.ts';
import { Transfer } from '../../shared/traffic/stored/transfer.ts';
import { awsSettings } from '../aws-settings.ts';

const BATCH_CHARACTERS = 2 ** 20;

export interface OpenedRecording {
  recording: StoredRecording;
  /** Each call fetches the parts again, and holds one of each host at a time. */
  lines(): AsyncIterable<Buffer>;
  entries(): AsyncIterable<Numbered>;
}

/** A sandbox signs its links for a name that only its hosts know. */
function transferTo(sandbox: string | undefined): Transfer {
  return new Transfer(sandbox ? awsSettings(sandbox).endpoint : undefined);
}

/** Without an id, the newest of that name. */
export async function openStored(
  call: Call,
  { name, id }: { name: string; id?: string },
  sandbox = process.env.SQUALL_SANDBOX,
): Promise<OpenedRecording> {
  const { recording, ...first } = await call('getRecording', { name, id });
  const links: PartLink[] = first.items;
  for (let { next } = first; next;) {
    const page = await call('getRecording', { name, id: recording.id, after: next });
    links.push(...page.items);
    next = page.next;
  }
  const transfer = transferTo(sandbox);
  const lines = (): AsyncIterable<Buffer> => mergedLines(links, ({ url }) => transfer.download(url));
  return { recording, lines, entries: () => numberedLines(lines(), name) };
}

/** The last batch may be empty. */
async function* inBatches(lines: AsyncIterable<string | Buffer>): AsyncGenerator<string[]> {
  let [batch, size] = [[] as string[], 0];
  for await (const line of lines) {
    batch.push(line.toString());
    size += line.length;
    if (size < BATCH_CHARACTERS) continue;
    yield batch;
    [batch, size] = [[], 0];
  }
  yield batch;
}

const blankNotes = (): RecordingNotes => ({ format: 1, traceHeader: TRACEPARENT, ports: [], counts: noCounts() });

export async function download({ recording, lines }: OpenedRecording, file: HarFile): Promise<void> {
  for await (const batch of inBatches(lines())) await file.append(batch, recording.notes ?? blankNotes());
}

export interface Upload extends RedactionRules {
  name: string;
  apps: string[];
  retention?: string;
}

/** Redacts, since a browser's file holds live credentials. `skipped` is told of each entry that cannot be replayed. */
export async function upload(
  call: Call,
  file: Recording,
  { name, apps, retention, ...rules }: Upload,
  skipped: (number: number, why: string) => void,
): Promise<StoredRecording> {
  const { recording, form } = await call('beginUpload', { name, apps, retention });
  const write = partWriter(transferTo(process.env.SQUALL_SANDBOX), 'upload', () => form);
  const redactor = new Redactor(rules);
  const notes = file.notes ?? blankNotes();
  const counts = { ...notes.counts, recorded: 0, calls: 0 };
  async function* redacted(): AsyncGenerator<string> {
    for await (const item of file.entries()) {
      if ('unusable' in item) {
        skipped(item.number, item.unusable);
        continue;
      }
      counts.recorded++;
      counts.calls += item.entry.calls.length;
      yield entryText(atOnce(redactor.entry(item.entry)));
    }
  }
  for await (const batch of inBatches(redacted())) await write(batch, { ...notes, counts });
  return call('endUpload', { name, id: recording.id });
}
