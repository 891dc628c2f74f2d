import { closeSync, fstatSync, mkdirSync, openSync, readlinkSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Refusal } from '../../shared/faults/fault.ts';
import { sh } from '../../shared/faults/shell.ts';
import { isWithin } from '../../shared/mount-table.ts';
import type { Journal } from '../journal.ts';
import { runToolNow } from '../tools.ts';
import { type NodePlace, placeOnNode, resolveInside } from './paths.ts';

/** Names a file without opening it. Node has no constant for it. */
const O_PATH = 0o10000000;

interface Held {
  /** The container's name for it. */
  inside: string;
  pin: string;
  descriptor: number;
  /** Whether it takes space that the node and its other pods also need. */
  isShared: boolean;
}

/** A pod's own volumes are mounted under its folder, and all but the empty ones can move to another node. */
const isPodVolume = ({ mount }: NodePlace): boolean =>
  /\/volumes\/kubernetes\.io~|\/kubelet\/plugins\//.test(mount.target);

/**
 * Bind mounts of a container's network namespace and files, on the node. They follow neither a pid nor a name, so
 * the undo reaches the same things after a restart, and a link that the container swaps in leads nowhere.
 */
export class Holds {
  readonly #journal: Journal;
  readonly #stopped: AbortSignal;
  #files: Held[] = [];
  #isOpen = true;

  constructor(journal: Journal, stopped: AbortSignal) {
    this.#journal = journal;
    this.#stopped = stopped;
  }

  network(descriptor: number): void {
    this.#mount(descriptor, 'net', []);
  }

  /** Undefined when the container has no such file. */
  file(pid: number, path: string): string | undefined {
    if (this.covering(path)) return path;
    const inside = resolveInside(`/proc/${pid}/root`, path);
    if (inside === undefined) return undefined;
    const known = this.#files.find((one) => one.inside === inside);
    if (known) return known.pin;
    const place = placeOnNode(pid, inside);
    const descriptor = openSync(place.path, O_PATH);
    try {
      if (readlinkSync(`/proc/self/fd/${descriptor}`) !== place.path) {
        throw new Refusal('no-match', `${path} changed while Squall looked it up. Try again.`);
      }
      const options = ['nodev', 'nosuid', 'nosymfollow', ...(place.isReadOnly ? ['ro'] : [])];
      const pin = this.#mount(descriptor, `${this.#files.length}.path`, ['-o', options.join()]);
      this.#record(pin, place);
      this.#files.push({ inside, pin, descriptor, isShared: !isPodVolume(place) });
      return pin;
    } catch (error) {
      closeSync(descriptor);
      throw error;
    }
  }

  covering(path: string): Held | undefined {
    return this.#files.find(({ pin }) => isWithin(path, pin));
  }

  /** The undo drops the mounts before the snapshot is compared. */
  readable(path: string): string {
    const held = this.#stopped.aborted && this.#isOpen && this.covering(path);
    return held ? path.replace(held.pin, `/proc/self/fd/${held.descriptor}`) : path;
  }

  /** Puts the container's names for its files in place of the node's. */
  inItsWords(text: string): string {
    return this.#files.reduce(
      (result, { pin, inside }) => result.split(`${pin}/`).join(join(inside, '/')).split(pin).join(inside),
      text,
    );
  }

  /** An open file would keep a volume from leaving the node. */
  close(): void {
    if (this.#isOpen) for (const { descriptor } of this.#files) closeSync(descriptor);
    this.#isOpen = false;
  }

  #mount(descriptor: number, name: string, options: string[]): string {
    // The agent's own undo comes after this, and drops whatever an earlier one missed.
    this.#stopped.throwIfAborted();
    const pin = `${this.#journal.held}/${name}`;
    mkdirSync(dirname(pin), { recursive: true });
    if (fstatSync(descriptor).isDirectory()) mkdirSync(pin);
    else writeFileSync(pin, '');
    const bind = ['mount', '--no-mtab', '--no-canonicalize', '--bind', '--make-private', ...options];
    runToolNow([...bind, '/proc/self/fd/3', pin], undefined, descriptor);
    if (statSync(pin).ino !== fstatSync(descriptor).ino) throw new Error(`The mount at ${pin} is not in place.`);
    return pin;
  }

  /** For the undo after a reboot, when an image's changes are only in its upper layer. */
  #record(pin: string, place: NodePlace): void {
    const { path, mount, onVolume } = place;
    const upper = mount.superOptions.find((option) => option.startsWith('upperdir='))?.slice('upperdir='.length);
    const volume = isPodVolume(place) && mount.type !== 'tmpfs' ? mount.target : '';
    const sources = [path, ...(upper ? [join(upper, onVolume).replace(/\/$/, '')] : [])];
    this.#journal.store.appendFile('holds', `${sh`hold ${pin} ${volume} ${sources}`.script}\n`);
  }
}
