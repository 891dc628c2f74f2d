import { rmSync } from 'node:fs';
import type { Command } from 'commander';
import { countsInWords } from '../../shared/traffic/har/notes.ts';
import { recordArgs, recordingName, retention } from '../../shared/traffic/options.ts';
import { ReplayReport } from '../../shared/traffic/replay/report.ts';
import type { StoredRecording } from '../../shared/traffic/stored/catalogue.ts';
import { connect } from '../connect.ts';
import { EXIT } from '../errors.ts';
import { limitOption, repeated } from '../options.ts';
import { emit, note } from '../output.ts';
import { firstItems } from '../pages.ts';
import { table } from '../table.ts';
import { readAs } from '../traffic/flags.ts';
import { createHarFile, openHarFile } from '../traffic/har-files.ts';
import { download, openStored, type Upload, upload } from '../traffic/stored.ts';
import { skipLines, storedWords } from '../views/replay.ts';

const day = (at: number): string => new Date(at).toISOString().slice(0, 10);

function rowOf({ name, id, apps, createdAt, expiresAt, notes }: StoredRecording): string[] {
  return [name, id, apps.join(', '), day(createdAt), day(expiresAt), String(notes?.counts.recorded ?? 'unfinished')];
}

async function list(name: string | undefined, { limit }: { limit: number }): Promise<void> {
  const { call } = await connect();
  const [all, more] = await firstItems((paging) => call('listRecordings', { name, ...paging }), limit);
  const head = ['name', 'id', 'app', 'made', 'expires', 'requests'];
  emit(all, () => (all.length > 0 ? table(head, all.map(rowOf)) : 'No recordings.'));
  if (more) note('There are older recordings: raise --limit.');
}

async function save(name: string, { id, out = `${name}.har` }: { id?: string; out?: string }): Promise<void> {
  const stored = await openStored((await connect()).call, { name, id });
  const file = await createHarFile(out);
  try {
    await download(stored, file).finally(() => file.close());
  } catch (error) {
    // Half a recording would look whole.
    rmSync(out);
    throw error;
  }
  const { notes } = stored.recording;
  emit({ file: out, ...stored.recording }, () => `${out}: ${notes ? countsInWords(notes.counts) : 'unfinished'}.`);
}

async function store(path: string, { app = [], ...options }: Omit<Upload, 'apps'> & { app?: string[] }): Promise<void> {
  const file = await openHarFile(path);
  const report = new ReplayReport();
  const { call } = await connect();
  const recording = await upload(call, file, { ...options, apps: app }, (...skip) => report.skipped(...skip));
  emit({ ...recording, skips: report.skips }, () => [...skipLines(report.skips), storedWords(recording)]);
  if (!recording.notes?.counts.recorded) process.exitCode = EXIT.noResult;
}

async function remove(name: string, { id }: { id?: string }): Promise<void> {
  const result = await (await connect()).call('deleteRecording', { name, id });
  emit(result, () => `Deleted ${name}: ${result.deleted.join(', ')}.`);
}

export function register(command: Command): void {
  const readName = readAs(recordingName);
  command
    .command('list')
    .description('List stored recordings, newest first')
    .argument('[name]', 'only those of this name', readName)
    .addOption(limitOption(100))
    .action(list);
  command
    .command('download')
    .description('Write a stored recording as a HAR file')
    .argument('<name>', 'the recording', readName)
    .option('--id <id>', 'an older one of that name')
    .option('--out <file>', 'the file to write (default: NAME.har)')
    .action(save);
  command
    .command('upload')
    .description('Redact a HAR file and store it, for templates to replay')
    .argument('<file>', 'a HAR file, from `squall record` or a browser')
    .requiredOption('--name <name>', 'what templates call it', readName)
    .option('--app <app>', 'whose traffic it is; may be repeated', repeated)
    .option('--retention <days>', String(retention.description), (text) => `${readAs(retention)(text)}d`)
    .option('--redact <name>', String(recordArgs.redact.description), repeated)
    .option('--keep <name>', String(recordArgs.keep.description), repeated)
    .action(store);
  command
    .command('delete')
    .description('Delete every recording of a name')
    .argument('<name>', 'the recording', readName)
    .option('--id <id>', 'only this one')
    .action(remove);
}
