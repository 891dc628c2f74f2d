import type { Change, Section } from '../shared/faults/host.ts';
import { LISTINGS, type Listing, linesOf, type Run, tablesIn, wordsOf } from './listings.ts';
import type { Snapshot } from './snapshot.ts';

/** Sysctls and limits, which go by the words of every command. */
const VALUES = 'values';

/**
 * Snapshots each part of the host just before a fault first acts on it, whatever the fault declares.
 * The words of its commands then tell its leftovers from other people's changes.
 */
export class Footprint {
  readonly #snapshot: Snapshot;
  readonly #run: Run;
  readonly #read: (path: string) => string | undefined;
  /** By listing, since one tool's words mean nothing to another: a queue's limit is no routing rule's priority. */
  readonly #words = new Map<string, Set<string>>();
  readonly #taken = new Set<string>();

  constructor(snapshot: Snapshot, run: Run, read: (path: string) => string | undefined) {
    this.#snapshot = snapshot;
    this.#run = run;
    this.#read = read;
  }

  async beforeCommand(argv: string[], input = ''): Promise<void> {
    const command = `${argv.join(' ')} `;
    this.#note(VALUES, command + input);
    if (/(^|\s)sysctl\s/.test(command)) {
      for (const [, key = ''] of command.matchAll(/([\w./-]+)=/g)) this.#sysctl(key.replaceAll('.', '/'));
    }
    const pid = /(?:^|\s)prlimit\s.*?(?:--pid[= ]|-p ?)(\d+)/.exec(command)?.[1];
    if (pid) this.#limits(pid);
    const touched = LISTINGS.filter(({ touchedBy }) => touchedBy.test(command));
    for (const { name } of touched) this.#note(name, command + input);
    const fresh = touched.filter(({ name }) => this.#isFirst(name));
    // A host without the listing tool can still take the fault, whose journal has its own proof.
    await Promise.all(fresh.map((listing) => this.#snapshot.take(this.#sectionOf(listing)).catch(() => {})));
  }

  beforeWrite(path: string, content: string | Uint8Array): void {
    if (!path.startsWith('/proc/sys/')) return;
    this.#note(VALUES, Buffer.from(content).toString());
    this.#sysctl(path.slice('/proc/sys/'.length));
  }

  #note(listing: string, text: string): void {
    const known = this.#words.get(listing) ?? new Set();
    this.#words.set(listing, known);
    for (const word of [...wordsOf(text), ...tablesIn(text)]) {
      for (const form of [word, word.replace(/\/(32|128)$/, ''), ...word.split(':')]) known.add(form);
    }
  }

  #isFirst(name: string): boolean {
    return !this.#taken.has(name) && Boolean(this.#taken.add(name));
  }

  #said(listing: string, words: string[]): boolean {
    return words.length > 0 && words.every((word) => this.#words.get(listing)?.has(word));
  }

  #sectionOf({ name, read, marks, displaced }: Listing): Section {
    const ours = (line: string, { came }: Change): boolean =>
      came.includes(line)
        ? this.#said(name, marks(line))
        : (displaced?.(line, came, (words) => this.#said(name, words)) ?? false);
    return { name, ours, read: () => read(this.#run) };
  }

  #sysctl(key: string): void {
    this.#values('sysctl', key, () =>
      linesOf(this.#read(`/proc/sys/${key}`) ?? '').map((value) => `${key} = ${value}`),
    );
  }

  #limits(pid: string): void {
    const read = (): string[] => linesOf(this.#read(`/proc/${pid}/limits`) ?? '');
    this.#values(`limits of process ${pid}`, pid, () => read().map((line) => line.replace(/ {2,}(\S+).*/, ' = $1')));
  }

  /** A `name = value` line is ours when it has changed to a value that a fault gave. */
  #values(name: string, key: string, read: () => string[]): void {
    if (!this.#isFirst(`${name} ${key}`)) return;
    const ours = (line: string, { came }: Change): boolean =>
      came.includes(line) && this.#said(VALUES, wordsOf(line.split(' = ')[1] ?? ''));
    void this.#snapshot.take({ name, ours, read: async () => read() });
  }
}
