import type * as z from 'zod';
import type { Exposure } from '../../protocol/exposure.ts';
import { complain, formatSize } from '../../units/index.ts';
import { markPending } from '../exposure.ts';
import { Refusal } from '../fault.ts';
import type { Capacity } from '../host.ts';

export const MIB = 2 ** 20;
export const TIB = 2 ** 40;
const LEVEL_TOLERANCE = 0.1;

/** `size` more bytes, or as many as bring the use up to `percent`. */
export interface Amount {
  size?: number;
  percent?: number;
}

export interface Share {
  bytes: number;
  /** What the template requests, which exceeds `bytes` when the headroom reduced it. */
  requestedBytes: number;
  /** Ends the measurement when the headroom cut the amount short, and is otherwise empty. */
  shortfall: string;
}

export function requireOneAmount({ size, percent }: Amount, context: z.RefinementCtx): void {
  if (size === undefined && percent === undefined) complain(context, 'no amount is given', 'Give "size" or "percent".');
  if (size !== undefined && percent !== undefined) complain(context, '"size" and "percent" conflict', 'Keep one.');
}

export function clamp(value: number, min: number, max: number): number {
  return Math.min(max, Math.max(min, value));
}

export function defaultMemoryHeadroom({ totalBytes }: Capacity): number {
  return clamp(Math.round(totalBytes / 20 / MIB), 64, 1024) * MIB;
}

export function percentUsed({ totalBytes, availableBytes }: Capacity): number {
  return Math.round(100 * (1 - availableBytes / totalBytes));
}

/** How much each of `sharers` is to take of `what`, in whole pages. Refuses when that is next to nothing. */
export function shareOf(
  what: string,
  capacity: Capacity,
  { size, percent = 0 }: Amount,
  headroom: number,
  sharers = 1,
): Share {
  const { totalBytes, availableBytes, allowedBytes = availableBytes } = capacity;
  const wanted = size ?? (availableBytes - totalBytes * (1 - percent / 100)) / sharers;
  const usable = Math.min(availableBytes, allowedBytes);
  const room = (usable - headroom) / sharers;
  if (wanted < MIB) {
    throw new Refusal('unsupported', `${what} is ${percentUsed(capacity)}% full already. Ask for more than that.`);
  }
  if (room < MIB) {
    const kept = `${formatSize(usable)} available, and ${formatSize(headroom)} is kept as headroom`;
    throw new Refusal('unsupported', `${what} has ${kept}. Free some, or lower "headroom".`);
  }
  const shortfall = `; ${formatSize(wanted)} would not leave the headroom of ${formatSize(headroom)}`;
  const bytes = Math.floor(Math.min(wanted, room) / 4096) * 4096;
  // "percent" requests a level of use, and the headroom may leave that level nearly reached.
  const isLevelReached =
    size === undefined && (wanted - bytes) * sharers <= (LEVEL_TOLERANCE * totalBytes * percent) / 100;
  return {
    bytes,
    requestedBytes: isLevelReached ? bytes : Math.floor(wanted),
    shortfall: wanted > room ? shortfall : '',
  };
}

export function getAmountExposure({ requestedBytes, shortfall }: Share, takenBytes: number): Exposure {
  return markPending({
    affected: Math.min(takenBytes, requestedBytes),
    eligible: requestedBytes,
    unit: 'bytes',
    remedy: shortfall ? 'The headroom reduced the amount. Request less, or lower "headroom".' : undefined,
  });
}
