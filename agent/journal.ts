import { closeSync, existsSync, mkdirSync, openSync } from 'node:fs';
import { UNDO_STEP_FUNCTION } from '../shared/documents/undo-step.ts';
import type { Undo } from '../shared/faults/host.ts';
import { parseResultLine } from '../shared/protocol/command-output.ts';
import { BACKSTOP_SCRIPT, bootUnitFiles, installBootUnit } from './backstop.ts';
import { errorText, syncToDisk, tryTo } from './files.ts';
import { computeSha256, JournalStore, RUNS } from './journal-store.ts';
import { HOME, RUN } from './places.ts';
import { bootId, identify, statusOf } from './processes.ts';
import { JOURNAL_HEADER, journalLine, oneLine, PRIVATE_COPY, undoScript, WATCHDOG_SCRIPT } from './scripts.ts';
import { lockFile, runTool } from './tools.ts';

const UNDO_LIMIT_MS = 300_000;
const REPAIR_INTERVAL_MS = 1000;

/** Runs `sh` in a session of its own, so that the undo finishes whatever happens to the agent. Returns what is left. */
async function runUndo(args: string[], descriptor?: number): Promise<string[]> {
  try {
    const options = { detached: true, mayFail: true, timeoutMs: UNDO_LIMIT_MS, descriptor };
    const { stdout, stderr } = await runTool(['sh', ...args], options);
    const result = parseResultLine(stdout);
    if (result?.state === 'clean' || result?.state === 'untouched') return [];
    if (result?.state !== 'dirty') return [`unknown: the undo failed. ${stderr}`];
    const remainingChanges = stdout.trim().split('\n').slice(1);
    return remainingChanges.length > 0 ? remainingChanges : [result.text];
  } catch (error) {
    return [`unknown: ${errorText(error)}`];
  }
}

/** Undoes a step of another agent, as the revert document would. Returns what is left. */
export function revertStep({ directory, mirror }: JournalStore): Promise<string[]> {
  return runUndo(['-c', `${UNDO_STEP_FUNCTION}\nundo_step "$@"`, 'squall', directory, mirror, 'revert']);
}

/** Fit for a file name, whatever the text. */
export function digest(text: string): string {
  return computeSha256(text).slice(0, 10);
}

/** One step's folder, for the host or one of its scopes: the proof that the step arrived, and the undo of every change that it makes. */
export class Journal {
  readonly name: string;
  readonly folder: string;
  readonly store: JournalStore;
  /** Outside the folder, so that removing that can never reach a container's files. */
  readonly held: string | undefined;
  readonly #step: string;
  readonly #scopeId: string | undefined;
  readonly #firstSignals = new Map<NonNullable<Undo['signalFirst']>, number>();
  #serial = 0;
  #undoing = 0;
  #lock: number | undefined;
  #unlocking: Promise<unknown> | undefined;
  #repairTimer: NodeJS.Timeout | undefined;
  #hasChangedDisk = false;
  /** A change on disk has lost its journal on disk, so a reboot would leave it with no undo. That ends the step. */
  #isRebootUnsafe = false;

  constructor(runId: string, step: number, scopeId?: string) {
    this.#step = `${runId}.${step}`;
    this.#scopeId = scopeId;
    this.name = scopeId === undefined ? this.#step : `${this.#step}.${digest(scopeId)}`;
    this.held = scopeId === undefined ? undefined : `${RUN}/held/${this.name}`;
    this.store = new JournalStore(this.name);
    this.folder = this.store.directory;
  }

  /** Open while changes are being made. Tools inherit it, so that an undo also waits for one that outlives the agent. */
  get lock(): number | undefined {
    return this.#lock;
  }

  exists(): boolean {
    return this.store.exists();
  }

  isReverted(): boolean {
    const names = [...new Set([this.#step, this.name])];
    return [HOME, RUN].some((place) => names.some((name) => existsSync(`${place}/reverted/${name}`)));
  }

  /** After a refusal, a second delivery must not inject. */
  markReverted(): void {
    for (const place of [HOME, RUN]) tryTo(() => mkdirSync(`${place}/reverted/${this.name}`, { recursive: true }));
  }

  isClosed(): boolean {
    return this.isReverted() || this.store.isClosed() || this.#isRebootUnsafe;
  }

  /** False when another delivery of the same step created the journal first. */
  create(): boolean {
    const { folder, held, name, store } = this;
    const facts = { folder, mirror: store.mirror, held, boot: bootId(), agent: identify(process.pid) };
    return store.create({
      'undo.sh': undoScript({ ...facts, bootUnit: bootUnitFiles(name) }),
      'backstop.sh': BACKSTOP_SCRIPT,
      'watchdog.sh': WATCHDOG_SCRIPT,
    });
  }

  #repair(): void {
    if (!this.store.repair() && this.#hasChangedDisk) this.#isRebootUnsafe = true;
  }

  /** Runs `change` under the lock that every undo takes. False, with nothing changed, when an undo came first. */
  async whileOpen(change: () => Promise<void>): Promise<boolean> {
    // Until then the previous call holds the lock, which would be mistaken for an undo.
    await this.#unlocking;
    this.#repair();
    this.#repairTimer ??= setInterval(() => this.#repair(), REPAIR_INTERVAL_MS).unref();
    const descriptor = openSync(this.store.mirror, 'r');
    try {
      if (!(await lockFile(descriptor, 0)) || this.isClosed()) return false;
      // Synced, so that the step is not taken for untouched after a power loss.
      this.store.appendJournal(`${JOURNAL_HEADER}\n`, true);
      for (const folder of [this.folder, RUNS]) syncToDisk(folder);
      this.#lock = descriptor;
      await change();
      // A tool may have left a daemon that holds the descriptor. After a failure the undo must wait for such tools.
      this.#unlocking = runTool(['flock', '-u', '3'], { descriptor }).catch(() => {});
      return true;
    } finally {
      this.#lock = undefined;
      closeSync(descriptor);
    }
  }

  requireOpen(): void {
    if (this.#lock === undefined) throw new Error('A fault may change the host only while it injects.');
    if (this.isClosed()) throw new Error('The step was reverted.');
  }

  append(fault: number, undo: Undo): void {
    this.requireOpen();
    const what = this.#scopeId === undefined ? undo.what : `${undo.what} in ${this.#scopeId}`;
    this.store.appendJournal(journalLine(++this.#serial, fault, { ...undo, what }), undo.survivesReboot);
    if (undo.signalFirst) this.#firstSignals.set(undo.signalFirst, fault);
    if (!undo.survivesReboot) return;
    this.#hasChangedDisk = true;
    installBootUnit(this.name, this.store);
  }

  /** Undoes one fault of the step, or all of it, which closes the step. Gives what is left. */
  async undo(fault?: number): Promise<string[]> {
    tryTo(() => this.#signalFirst(fault));
    this.#undoing++;
    const args = [PRIVATE_COPY, 'agent', String(fault ?? ''), this.folder];
    const left = await runUndo(args, this.store.privateDescriptor);
    this.#undoing--;
    this.#repair();
    if (fault === undefined && left.length === 0) clearInterval(this.#repairTimer);
    return left;
  }

  /** Starts no process, so it is quick on a host that a fault has starved. The script repeats it and gives the proof. */
  #signalFirst(only?: number): void {
    // This takes no lock, and an injection or undo that is under way may count on a process staying stopped.
    const isAlone = this.#lock === undefined && this.#undoing === 0 && !this.isClosed();
    for (const [first, fault] of this.#firstSignals) {
      if (fault !== (only ?? fault)) continue;
      this.#firstSignals.delete(first);
      for (const one of isAlone ? first.to : [])
        tryTo(() => statusOf(one) && process.kill(first.wholeGroup ? -one.pid : one.pid, first.signal));
    }
  }

  recordDifferences(lines: string[]): void {
    this.store.recordDifferences(lines.map((line) => `${oneLine(line)}\n`).join(''));
  }
}
