import { posix } from 'node:path';
import { choice, flag, formatDuration, Invalid, listOf, parsePercent, scalar, within } from '../../units/index.ts';
import { markPending } from '../exposure.ts';
import { type PreparedFault, Refusal } from '../fault.ts';
import type { Child, Host, HostProcess } from '../host.ts';
import { applyCoverage, type Coverage, trackCoverage } from '../process/coverage.ts';
import { findProcesses, matchArgs, type ProcessMatch } from '../process/match.ts';
import { lastWords, startForAtMost } from '../resources/stressor.ts';
import { absolutePath, resolvePath } from './path.ts';
import { requireUntraced, statusField } from './targets.ts';

const SYSTEM_CALLS = {
  open: 'open openat openat2 creat',
  read: 'read pread64 readv preadv preadv2 sendfile',
  write: 'write pwrite64 writev pwritev pwritev2',
  sync: 'fsync fdatasync sync_file_range',
  stat: 'stat lstat fstat newfstatat statx',
  truncate: 'truncate ftruncate fallocate',
  rename: 'rename renameat renameat2',
  delete: 'unlink unlinkat rmdir',
};
type Operation = keyof typeof SYSTEM_CALLS;

/** strace compares every call with every path. */
const MOST_PATHS = 2000;

/** strace can only pick every nth call, so a share is taken when it is within half a point of one of those. */
export function oneCallIn(percent: number): number {
  const nth = Math.round(100 / percent);
  if (Math.abs(100 / nth - percent) <= 0.5) return nth;
  const near = [Math.ceil, Math.floor].map((round) => `${Math.round(100 / round(100 / percent))}%`);
  throw new Invalid('only one call in a whole number can be picked', `Use ${near.join(' or ')}.`);
}

const share = scalar('a percentage such as 25%', (typed) => {
  const percent = within(parsePercent(typed), 0.01, 100, (value) => `${value}%`);
  oneCallIn(percent);
  return percent;
});

export const ioArgs = {
  path: absolutePath.describe(
    `A file, or a folder for the files that are in it when the fault starts, up to ${MOST_PATHS}.`,
  ),
  recursive: flag
    .optional()
    .describe('With false, only calls on a folder itself are hit, and none on the files in it.'),
  operations: listOf(choice(Object.keys(SYSTEM_CALLS) as Operation[], { fsync: 'sync', unlink: 'delete' }), 20)
    .refine((list) => list.length > 0, { message: 'the list is empty', params: { remedy: 'Name an operation.' } })
    .default(['open', 'read', 'write', 'sync'])
    .describe(`Any of ${Object.keys(SYSTEM_CALLS).join(', ')}. I/O through mmap or io_uring is not affected.`),
  percent: share
    .default(100)
    .describe("The share of each thread's calls, as one in a whole number: 100%, 50%, 33%, 25% and so on to 0.01%."),
  ...matchArgs,
};

export interface IoArgs extends ProcessMatch {
  path: string;
  recursive?: boolean;
  operations: Operation[];
  percent: number;
}

/** Numbers the matching calls, keeps those that were tampered with and numbers them again: `3:12:(DELAYED) <0.1>`. */
const COUNTER = "|grep --line-buffered -noE '[(](INJECTED|DELAYED)[)].*' | grep --line-buffered -n .";
// Raw arguments keep the application's data out of the output. With a status filter, a call takes exactly one line.
const OUTPUT = ['-qqq', '-T', '-e', 'raw=all', '-e', 'signal=none', '-e', 'status=successful,failed', '-o', COUNTER];

/** strace compares text, so each file is given in its real spelling and in the one that was typed. */
async function pathsUnder(host: Host, { path, recursive = true }: IoArgs): Promise<string[]> {
  const real = resolvePath(host, path);
  const list = `find -H "$1" -xdev ${recursive ? '' : '-prune '}-printf '%P\\0' | head -z -n ${MOST_PATHS + 1}`;
  const paths = (await host.run(['sh', '-c', list, 'sh', real])).stdout.split('\0').slice(0, -1);
  if (paths.length > 0 && paths.length <= MOST_PATHS) {
    const spellings = [host.targetPath(real), path];
    return [...new Set(spellings.flatMap((top) => paths.map((below) => posix.join(top, below, '.'))))];
  }
  const count = paths.length === 0 ? 'cannot be listed' : `holds more than ${MOST_PATHS} files`;
  throw new Refusal('unsupported', `${path} ${count}. Name a file or a smaller folder.`);
}

/** strace prints a call when it returns, so a call that is being delayed shows only as a thread in a tracing stop. */
function countHeldThreads(host: Host, processes: HostProcess[]): number {
  const threadIds = processes.flatMap(({ pid }) => host.list(`/proc/${pid}/task`).map(Number));
  return threadIds.filter((pid) => statusField(host, { pid }, 'State')?.startsWith('t')).length;
}

/** The kernel lets a process go when its tracer dies, so dying is the undo. `done` completes "3 of 12 calls ...". */
export async function prepareTampering(
  host: Host,
  args: IoArgs,
  durationMs: number,
  { action, done, asked }: { action: string; done(averageTime: string): string; asked: string },
): Promise<PreparedFault> {
  const nth = oneCallIn(args.percent);
  // A question mark excuses a call that this processor does not have.
  const calls = args.operations.flatMap((one) => SYSTEM_CALLS[one].split(' ').map((call) => `?${call}`)).join();
  const options = ['-f', ...OUTPUT, '-e', `trace=${calls}`, '-e', `inject=${calls}:${action}:when=${nth}+${nth}`];
  const check = await host.run(['strace', ...options, '--quiet=all', '-V'], { mayFail: true });
  if (check.code !== 0) {
    throw new Refusal(
      'missing-tool',
      `This host's strace is too old (${check.stderr.split('\n')[0]}). Install 5.16 or later.`,
    );
  }
  const aim = async (): Promise<string[]> => [
    ...(await pathsUnder(host, args)).flatMap((path) => ['-P', path]),
    ...requireUntraced(host, args).flatMap(({ pid }) => ['-p', String(pid)]),
  ];
  await aim();
  let tracer: Child;
  let getCoverage: () => Coverage;
  let [counts, heldCount] = [{ affected: 0, eligible: 0 }, 0];
  let last = { proven: false, measured: 'no call was affected' };
  return {
    asked: `${nth === 1 ? '100% of' : `1 in ${nth} of each thread's`} ${args.operations.join(', ')} calls on ${args.path} ${asked}`,
    async inject() {
      tracer = await startForAtMost(host, durationMs, ['strace', ...options, ...(await aim())]);
      const isTraced = (process: HostProcess): boolean => statusField(host, process, 'TracerPid') !== '0';
      getCoverage = trackCoverage(host, args, findProcesses(host, args), isTraced);
    },
    async verify() {
      const recent = [...tracer.output().matchAll(/^(\d+):(\d+):\(.*<([\d.]+)>$/gm)];
      const [, affected, seen] = recent.at(-1) ?? [];
      if (affected) {
        const averageMs = (1000 * recent.reduce((sum, line) => sum + Number(line[3]), 0)) / recent.length;
        counts = { affected: Number(affected), eligible: Number(seen) };
        last = {
          proven: true,
          measured: `${affected} of ${seen} calls ${done(formatDuration(Math.round(averageMs)))}`,
        };
      }
      if (!last.proven) heldCount = countHeldThreads(host, findProcesses(host, args));
      const coverage = getCoverage();
      const exposure = markPending({ ...counts, unit: 'calls', requestedShare: 1 / nth }, heldCount);
      return {
        ...last,
        exposure: applyCoverage(exposure, coverage),
        processes: coverage.programs,
        vanished: tracer.exit()?.endsWith(' 0') ? 'the processes exited' : lastWords('strace', tracer),
      };
    },
  };
}
