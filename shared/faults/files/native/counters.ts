import type { Host, HostProcess } from '../../host.ts';
import { readMappings } from './image.ts';
import { holds, memoryOf, type Patch } from './patch.ts';

interface Counts {
  calls: number;
  fired: number;
}

/** The patches of one fault, and the calls that they have counted. */
export class PatchCounters {
  readonly #host: Host;
  /** The identity of each patch's counter page. Forked processes share a page, which must be counted once. */
  readonly #pageByPatch = new Map<Patch, string>();
  readonly #countsByPage = new Map<string, Counts>();

  constructor(host: Host) {
    this.#host = host;
  }

  addPatch(patch: Patch): void {
    const { at } = patch.counters;
    const page = readMappings(this.#host, patch.process).find(({ start, end }) => at >= start && at < end);
    if (page) this.#pageByPatch.set(patch, page.identity);
  }

  listProcesses(): HostProcess[] {
    return [...this.#pageByPatch.keys()].map(({ process }) => process);
  }

  /** Whether `process` has the patch, its own or inherited. Undefined if it has not loaded a patched file. */
  isPatched(process: HostProcess): boolean | undefined {
    const mappings = readMappings(this.#host, process);
    for (const { image, original } of this.#pageByPatch.keys()) {
      const code = mappings.find(
        ({ identity, offset, permissions }) =>
          identity === image.identity && offset === image.offset && permissions === 'r-xp',
      );
      if (code) return !holds(this.#host, { process }, { ...original, at: original.at - image.start + code.start });
    }
    return undefined;
  }

  /** `isLive` is false once every process that was patched directly has exited. */
  readTotals(): Counts & { isLive: boolean } {
    const host = this.#host;
    const live = [...this.#pageByPatch].filter(
      ([patch]) => host.status(patch.process) && holds(host, patch, patch.jump),
    );
    for (const [patch, page] of live) {
      const bytes = host.readBytes(memoryOf(patch), patch.counters.at, patch.counters.bytes.length);
      if (!bytes?.length) continue;
      this.#countsByPage.set(page, {
        calls: Number(bytes.readBigUInt64LE(0)),
        fired: Math.max(0, Number(bytes.readBigInt64LE(8))),
      });
    }
    const sum = (name: keyof Counts): number =>
      [...this.#countsByPage.values()].reduce((total, counts) => total + counts[name], 0);
    return { calls: sum('calls'), fired: sum('fired'), isLive: live.length > 0 };
  }
}
