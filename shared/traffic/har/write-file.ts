import { type FileHandle, open } from 'node:fs/promises';
import manifest from '../../../package.json' with { type: 'json' };
import { countsInWords, type RecordingNotes } from './notes.ts';

const OPENING = `{"log":{"version":"1.2","creator":{"name":"Squall","version":"${manifest.version}"},"entries":[\n`;

/** A HAR file that is whole after every write, so a recorder that is killed leaves one that replays. */
export class HarFile {
  readonly #file: FileHandle;
  #end = 0;
  #isEmpty = true;

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  /** Only its owner can read it. */
  static async create(path: string): Promise<HarFile> {
    return new HarFile(await open(path, 'wx', 0o600));
  }

  /** Writes over the closing text, and closes again. After a failure, appending no entries mends the file. */
  async append(entries: string[], notes: RecordingNotes): Promise<void> {
    const opening = this.#end === 0 ? OPENING : '';
    const added = Buffer.from(opening + (this.#isEmpty || entries.length === 0 ? '' : ',\n') + entries.join(',\n'));
    const comment = JSON.stringify(countsInWords(notes.counts));
    const closing = Buffer.from(`\n],"comment":${comment},"_squall":${JSON.stringify(notes)}}}\n`);
    const size = added.length + closing.length;
    const { bytesWritten } = await this.#file.writev([added, closing], this.#end);
    if (bytesWritten < size) throw new Error('no space left on the device');
    await this.#file.truncate(this.#end + size);
    this.#end += added.length;
    this.#isEmpty &&= entries.length === 0;
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}
