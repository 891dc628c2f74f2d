import { closeSync, lstatSync, mkdirSync, openSync, rmSync, utimesSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { Refusal } from '../shared/faults/fault.ts';
import { DAY } from '../shared/units/duration.ts';
import { listFolder, tryTo } from './files.ts';
import { digest, type Journal, revertStep } from './journal.ts';
import { JournalStore, MIRRORS, RUNS } from './journal-store.ts';
import { BUNDLE, HOME, RUN } from './places.ts';
import { lockFile } from './tools.ts';

/** A plan must expire well within this, or its step could arrive again after its folder is gone. */
export const KEEP_MS = 7 * DAY;

/** A finished step's mirror takes memory, and matters only while a delivery or a revert may still arrive. */
const KEEP_MIRROR_MS = DAY;

/** Opening it afresh also keeps it from being pruned. */
async function lock(path: string, mode: '--exclusive' | '--shared', busy: string): Promise<number> {
  const descriptor = openSync(path, 'w');
  if (await lockFile(descriptor, 2, mode)) return descriptor;
  closeSync(descriptor);
  throw new Refusal('host-busy', `Another run has a fault on ${busy}. Wait for it, or abort it.`);
}

/**
 * One run at a time on a host, or on each of its pods, which `pod` names. Finishes the undo of any earlier step there,
 * whose agent must be gone. The locks last until `released` resolves.
 */
export async function takeHost(own: Journal, released: Promise<void>, pod?: string): Promise<void> {
  const keep = (descriptor: number): void => void released.then(() => closeSync(descriptor));
  keep(await lock(`${RUN}/host.lock`, pod ? '--shared' : '--exclusive', pod ? 'its node' : 'this host or its pods'));
  if (pod) {
    mkdirSync(`${RUN}/locks`, { recursive: true });
    keep(await lock(`${RUN}/locks/${digest(pod)}`, '--exclusive', 'this pod or container'));
    own.store.appendFile('pod', pod);
  }
  for (const name of new Set([...listFolder(RUNS), ...listFolder(MIRRORS)])) {
    const store = new JournalStore(name);
    if (name.startsWith('.draft-') || !store.mayHoldFault() || (pod && (store.readFile('pod') ?? pod) !== pod))
      continue;
    const left = await revertStep(store);
    if (left.length === 0) continue;
    throw new Refusal('host-busy', `Step ${name} left this on the host: ${left.join('; ')}. Undo it by hand first.`);
  }
}

/** Removes what has not been used for a week, but never a journal that may still be needed. */
export function prune(): void {
  const now = new Date();
  const runtimes = `${HOME}/runtime`;
  // The path that started Node, which may be a link.
  const inUse = [BUNDLE, `${runtimes}/${basename(dirname(process.argv0))}`];
  for (const path of inUse) tryTo(() => utimesSync(path, now, now));
  const folders = [
    MIRRORS,
    RUNS,
    runtimes,
    `${HOME}/agent`,
    `${HOME}/downloads`,
    `${HOME}/reverted`,
    `${RUN}/reverted`,
    `${RUN}/locks`,
  ];
  for (const path of folders.flatMap((folder) => listFolder(folder).map((name) => `${folder}/${name}`))) {
    tryTo(() => {
      const keepMs = dirname(path) === MIRRORS ? KEEP_MIRROR_MS : KEEP_MS;
      if (inUse.includes(path) || now.getTime() - lstatSync(path).mtimeMs < keepMs) return;
      const isJournal = [RUNS, MIRRORS].includes(dirname(path));
      if (!isJournal || !new JournalStore(basename(path)).mayHoldFault()) rmSync(path, { recursive: true });
    });
  }
}
