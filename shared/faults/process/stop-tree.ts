import type { Host, HostProcess, ProcessId, Undo } from '../host.ts';
import { sh } from '../shell.ts';
import { addDescendants, findProcesses, type ProcessMatch } from './match.ts';

const STOP_TIMEOUT_MS = 500;
/** A parent that does not match can start matching processes forever, so later passes only follow descendants. */
const MATCHING_PASS_COUNT = 2;

/** Neither exited, stopped nor held by a tracer. */
export function isRunning(host: Host, process: ProcessId): boolean {
  return /^[^t]$/i.test(host.status(process)?.state ?? '');
}

/** A process in uninterruptible sleep, such as a parent in vfork, stops before it runs its own code again. */
export function isSuspended(host: Host, process: ProcessId): boolean {
  return /^[TtD]$/.test(host.status(process)?.state ?? '');
}

function buildResumeUndo(targets: ProcessId[]): Undo {
  const ids = targets.flatMap(({ pid, startTime }) => [pid, startTime]);
  return {
    what: `stopped processes (${targets.map(({ pid }) => pid).join(', ')})`,
    undo: sh`set -- ${ids}; while [ $# -gt 0 ]; do signal_process "$1" "$2" CONT; shift 2; done`,
    gone: sh`set -- ${ids}; while [ $# -gt 0 ] && ! is_stopped "$1" "$2"; do shift 2; done; [ $# = 0 ]`,
    signalFirst: { signal: 'SIGCONT', to: targets },
  };
}

/**
 * Sends SIGSTOP to the matching processes, and repeats for children that they forked meanwhile until there is none.
 * Each process is journaled before its signal. `stopped` omits those that something else had stopped, which the undo
 * must not resume.
 */
export async function stopProcessTrees(
  host: Host,
  match: ProcessMatch,
): Promise<{ matched: HostProcess[]; stopped: HostProcess[] }> {
  const matched = new Map<number, HostProcess>();
  const stopped: HostProcess[] = [];
  for (let pass = 0; ; pass++) {
    const roots = [...matched.values(), ...(pass < MATCHING_PASS_COUNT ? findProcesses(host, match) : [])];
    const candidates = pass === 0 || match.children === false ? roots : addDescendants(roots, host.processes());
    const added = candidates.filter(({ pid }) => !matched.has(pid));
    if (added.length === 0) return { matched: [...matched.values()], stopped };
    for (const process of added) matched.set(process.pid, process);
    const running = added.filter((process) => isRunning(host, process));
    if (running.length > 0) host.journal(buildResumeUndo(running));
    stopped.push(...running.filter((process) => host.signal(process, 'SIGSTOP')));
    const deadlineMs = host.now() + STOP_TIMEOUT_MS;
    const canFork = (process: ProcessId): boolean => isRunning(host, process) && !isSuspended(host, process);
    while (running.some(canFork) && host.now() < deadlineMs) await host.sleep(1);
  }
}
