import type { Cgroup } from '../host.ts';

export type Direction = 'read' | 'write';

/** Bytes a second. A direction that is left out keeps the limit that it has. */
export type Rates = Partial<Record<Direction, number>>;

/** A bandwidth limit on one disk for the processes of one cgroup, set up and not yet applied. */
export interface IoLimit {
  /** The cgroup whose processes are limited once it is applied. */
  directory: string;
  /** The limit that is there now, or Infinity. */
  existing(direction: Direction): number;
  apply(): Promise<void>;
  isInPlace(): boolean;
  /** A counter that only grows. */
  bytes(direction: Direction): number;
}

export function folderOf({ mount, path }: Cgroup, depth = path.length): string {
  return [mount, ...path.slice(0, depth)].join('/');
}

export function entriesOf(rates: Rates): [Direction, number][] {
  return (['read', 'write'] as const).flatMap((direction) => (rates[direction] ? [[direction, rates[direction]]] : []));
}

/** The number that follows `label` on the disk's line of a cgroup file. */
export function diskValue(text: string | undefined, disk: string, label: string): number | undefined {
  const found = new RegExp(`^${disk} (?:.* )?${label}(\\d+)`, 'm').exec(text ?? '');
  return found ? Number(found[1]) : undefined;
}
