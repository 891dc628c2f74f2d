import * as z from 'zod';
import { complain, formatSize, parseSize, plain, scalar, within } from '../../units/index.ts';
import { hostFault, Refusal } from '../fault.ts';
import { absolutePath, resolvePath } from '../files/path.ts';
import type { Cgroup, Host, ProcessId } from '../host.ts';
import { matchArgs, type ProcessMatch, requireMatcher, requireProcesses } from '../process/match.ts';
import { type Direction, entriesOf, folderOf, type IoLimit, type Rates } from './io-limit.ts';
import { limitInV1 } from './io-limit-v1.ts';
import { limitInV2 } from './io-limit-v2.ts';
import { trackThrottledBytes } from './throttle-exposure.ts';

// The kernel hands out the allowance in slices, so a shorter window says little.
const MIN_WINDOW_MS = 1000;
/** Three of the longest slices: enough for a first report, which the first whole window replaces. */
const EARLY_READING_MS = 300;

const formatRate = (bytes: number): string => `${formatSize(bytes)}/s`;
const readRate = (typed: string): number =>
  within(parseSize(plain(typed).replace(/\s*\/\s*s(ec)?$/i, '')), 2 ** 16, 2 ** 34, formatRate);
const bandwidth = scalar('a bandwidth such as 5MiB/s', readRate, { type: 'string' });

/** Limits apply to whole disks, not to partitions. */
function diskUnder(host: Host, path: string): string {
  const { device, type } = host.volume(resolvePath(host, path));
  const entry = `/sys/dev/block/${device}`;
  if (!host.stat(entry)) {
    throw new Refusal(
      'unsupported',
      `${path} is on ${type}, with no one disk behind it. Name a path on a disk, or use io-delay.`,
    );
  }
  return (host.stat(`${entry}/partition`) && host.read(`${entry}/../dev`)?.trim()) || device;
}

function prepareLimits(host: Host, disk: string, args: ProcessMatch & Rates): IoLimit[] {
  const groups = new Map<string, { cgroup: Cgroup; members: ProcessId[] }>();
  for (const process of requireProcesses(host, args)) {
    const cgroup = host.ioCgroup(process);
    if (!cgroup && !host.status(process)) continue;
    if (!cgroup || !host.stat(cgroup.mount)) {
      throw new Refusal('unsupported', 'This host has no cgroup controller for disks (io or blkio). Use io-delay.');
    }
    groups.set(folderOf(cgroup), { cgroup, members: [...(groups.get(folderOf(cgroup))?.members ?? []), process] });
  }
  const limits = [...groups.values()].map(({ cgroup, members }) =>
    cgroup.version === 1 ? limitInV1(host, cgroup, members, disk, args) : limitInV2(host, cgroup, disk, args),
  );
  for (const [direction, rate] of entriesOf(args)) {
    const existing = Math.min(...limits.map((limit) => limit.existing(direction)));
    if (existing > rate) continue;
    throw new Refusal(
      'unsupported',
      `The processes already ${direction} at most ${formatRate(existing)}. Ask for less.`,
    );
  }
  return limits;
}

interface Reading {
  seen: number;
  proven: boolean;
}

/** Measures the rate. A reading is `proven` once the traffic has reached the limit. */
export function meter(host: Host, limit: IoLimit, direction: Direction, rate: number): () => Reading {
  let from = { at: host.now(), bytes: limit.bytes(direction) };
  let best: Reading | undefined;
  return () => {
    const now = { at: host.now(), bytes: limit.bytes(direction) };
    const windowMs = now.at - from.at;
    if (windowMs < EARLY_READING_MS || now.bytes < from.bytes) return best ?? { seen: 0, proven: false };
    const seen = (1000 * (now.bytes - from.bytes)) / windowMs;
    const reading = { seen, proven: Math.abs(seen - rate) <= rate / 2 };
    if (windowMs < MIN_WINDOW_MS) return best ?? reading;
    from = now;
    if (!best?.seen || Math.abs(seen - rate) < Math.abs(best.seen - rate)) best = reading;
    return best;
  };
}

export const diskThrottle = hostFault({
  type: 'disk-throttle',
  family: 'resources',
  summary:
    "Limits the disk bandwidth of the matching processes. Under cgroup v2 the limit covers each one's whole service or container.",
  args: z
    .strictObject({
      path: absolutePath.describe('Any file or folder on the disk.'),
      read: bandwidth.optional().describe('The most to read, from 64KiB/s to 16GiB/s. Cached data is not slowed.'),
      write: bandwidth
        .optional()
        .describe(
          'The most to write, from 64KiB/s to 16GiB/s. Under cgroup v1 only direct and synced writes are slowed.',
        ),
      ...matchArgs,
    })
    .superRefine((args, context) => {
      requireMatcher(args, context);
      if (entriesOf(args).length === 0) complain(context, 'no limit is given', 'Give "read", "write" or both.');
    }),
  disruption: 5,
  claims: ['disk-bandwidth'],
  tools: [],
  async setup(host, args) {
    const disk = diskUnder(host, args.path);
    const rates = entriesOf(args);
    let limits = prepareLimits(host, disk, args);
    let meters: ReturnType<typeof meter>[][] = [];
    let measureBytes: ReturnType<typeof trackThrottledBytes>;
    return {
      asked: rates.map(([direction, rate]) => `${direction}s at most ${formatRate(rate)}`).join(', '),
      async inject() {
        limits = prepareLimits(host, disk, args);
        for (const limit of limits) await limit.apply();
        measureBytes = trackThrottledBytes(host, args, limits);
        meters = rates.map(([direction, rate]) => limits.map((limit) => meter(host, limit, direction, rate)));
      },
      async verify() {
        const readings = meters.map((each) => each.map((read) => read()));
        const { exposure, processes } = measureBytes();
        const isSaturated = readings.flat().some((reading) => reading.proven);
        const busiest = (index: number): number => Math.max(0, ...(readings[index] ?? []).map(({ seen }) => seen));
        const seen = rates.map(([direction], index) => `${direction}s at ${formatRate(busiest(index))}`).join(', ');
        return {
          proven: isSaturated || exposure.affected > 0,
          exposure,
          processes,
          measured: isSaturated ? seen : `${seen}, which is not near the limit`,
          vanished: limits.some((limit) => limit.isInPlace())
            ? undefined
            : 'the processes exited, or something else changed the limit',
        };
      },
    };
  },
});
