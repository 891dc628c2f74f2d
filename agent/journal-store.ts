import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { appendSynced, errorCode, readText, syncToDisk, tryTo } from './files.ts';
import { HOME, RUN } from './places.ts';
import { UNDO_CALLERS } from './scripts.ts';

export const RUNS = `${HOME}/runs`;
export const MIRRORS = `${RUN}/runs`;

export function computeSha256(text: string): string {
  return process.getBuiltinModule('node:crypto').hash('sha256', text);
}

/** Fixed width, so that an update overwrites one sector in place. */
function formatChecksum(journal: string): string {
  return `${String(Buffer.byteLength(journal)).padStart(10, '0')} ${computeSha256(journal)}\n`;
}

/** Undefined for anything but a readable regular file. Reading a FIFO would block the agent. */
function readRegularFile(path: string): string | undefined {
  try {
    return lstatSync(path).isFile() ? readText(path) : undefined;
  } catch {
    return undefined;
  }
}

/** False when `directory` exists. It appears with all of `files`, or not at all. */
function createDirectory(directory: string, files: Map<string, string>): boolean {
  mkdirSync(dirname(directory), { recursive: true });
  const draft = mkdtempSync(`${dirname(directory)}/.draft-`);
  try {
    for (const [name, content] of files) {
      const isNeededAfterReboot = ['undo.sh', 'undo.sha256', 'journal.sha256'].includes(name);
      writeFileSync(`${draft}/${name}`, content, { flush: isNeededAfterReboot });
    }
    renameSync(draft, directory);
    return true;
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (['ENOTEMPTY', 'EEXIST'].includes(errorCode(error))) return false;
    throw error;
  }
}

/**
 * The three copies of a step's undo script and journal. `directory` survives a reboot. `mirror` survives damage to the
 * disk. The private copy is an unlinked file, so nothing done to a path affects it while the agent or watchdog lives.
 */
export class JournalStore {
  readonly directory: string;
  readonly mirror: string;
  readonly #copies: string[];
  /** By file name, the content that each copy must have. */
  readonly #files = new Map<string, string>();
  #privateDescriptor: number | undefined;

  constructor(name: string) {
    this.directory = `${RUNS}/${name}`;
    this.mirror = `${MIRRORS}/${name}`;
    this.#copies = [this.mirror, this.directory];
  }

  /** Holds undo.sh followed by the journal. It stays open until the agent exits. */
  get privateDescriptor(): number {
    if (this.#privateDescriptor === undefined) {
      const path = `${this.mirror}/private`;
      const descriptor = openSync(path, 'ax');
      rmSync(path);
      writeFileSync(descriptor, this.#files.get('undo.sh') ?? '');
      this.#privateDescriptor = descriptor;
    }
    return this.#privateDescriptor;
  }

  exists(): boolean {
    return this.#copies.some((copy) => existsSync(copy));
  }

  /** Whether any copy records that an undo has begun. */
  isClosed(): boolean {
    return this.#copies.some((copy) => UNDO_CALLERS.includes(readRegularFile(`${copy}/state`)?.trim() ?? ''));
  }

  /** True unless the step is proven clean or never began to inject. The checksum outlasts a truncated journal. */
  mayHoldFault(): boolean {
    const hasEntries = (copy: string): boolean =>
      Boolean(statSync(`${copy}/journal`, { throwIfNoEntry: false })?.size) ||
      readRegularFile(`${copy}/journal.sha256`)?.startsWith('0000000000 ') === false;
    return !this.#copies.some((copy) => existsSync(`${copy}/clean`)) && this.#copies.some(hasEntries);
  }

  readFile(name: string): string | undefined {
    return readRegularFile(`${this.mirror}/${name}`) ?? readRegularFile(`${this.directory}/${name}`);
  }

  /** False when another delivery of the same step created it first. */
  create(scripts: Record<'undo.sh' | 'watchdog.sh' | 'backstop.sh', string>): boolean {
    const checksums = { 'undo.sha256': `${computeSha256(scripts['undo.sh'])}\n`, 'journal.sha256': formatChecksum('') };
    for (const entry of Object.entries({ ...scripts, journal: '', ...checksums })) this.#files.set(...entry);
    const files = new Map(this.#files).set('state', 'open    \n');
    if (!createDirectory(this.mirror, files)) return false;
    let isCreated = false;
    try {
      isCreated = createDirectory(this.directory, files);
      return isCreated;
    } finally {
      if (!isCreated) rmSync(this.mirror, { recursive: true, force: true });
    }
  }

  appendFile(name: string, text: string): void {
    this.#files.set(name, (this.#files.get(name) ?? '') + text);
    for (const copy of this.#copies) appendSynced(`${copy}/${name}`, text);
  }

  /** A checksum that a power loss leaves behind the journal covers a valid prefix, so few updates need a sync. */
  appendJournal(line: string, syncChecksum = false): void {
    writeFileSync(this.privateDescriptor, line);
    const checksum = formatChecksum(this.#files.get('journal') + line);
    this.#files.set('journal.sha256', checksum);
    this.appendFile('journal', line);
    for (const copy of this.#copies) {
      writeFileSync(`${copy}/journal.sha256`, checksum, { flag: 'r+', flush: syncChecksum });
    }
  }

  /** Rewrites each missing or damaged file. Returns whether the copy on disk is intact afterwards. */
  repair(): boolean {
    tryTo(() => this.#repairCopy(this.mirror));
    return tryTo(() => this.#repairCopy(this.directory));
  }

  #repairCopy(copy: string): void {
    const damaged = [...this.#files].filter(([name, content]) => readRegularFile(`${copy}/${name}`) !== content);
    if (damaged.length === 0) return;
    mkdirSync(copy, { recursive: true });
    for (const [name, content] of damaged) {
      const path = `${copy}/${name}`;
      // A regular file keeps its inode, which may be locked.
      if (readRegularFile(path) === undefined) rmSync(path, { recursive: true, force: true });
      writeFileSync(path, content, { flush: true });
    }
    for (const path of [copy, dirname(copy)]) syncToDisk(path);
  }

  /** No entry covers these lines, so every later undo reports them until a person removes the files. */
  recordDifferences(text: string): void {
    for (const copy of this.#copies) {
      tryTo(() => rmSync(`${copy}/clean`, { force: true }));
      tryTo(() => appendSynced(`${copy}/differences`, text));
    }
  }
}
