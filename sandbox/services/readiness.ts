import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../shared/units/duration.ts';
import { connectToAny } from './ports.ts';
import type { ProgramState, Replica } from './replica.ts';
import { ServiceError } from './service.ts';

const DEFAULT_START_TIMEOUT_MS = 60_000;
const POLL_INTERVAL_MS = 50;
const CONNECT_TIMEOUT_MS = 1000;
/** A program without a port is ready once it has run for this long. */
const MIN_UPTIME_MS = 2000;
/** A program is in a crash loop after this many exits during which no other program became ready. */
const MAX_EXIT_COUNT = 8;
/** The shell's codes for a command that is not executable or not found. A restart does not change them. */
const FATAL_EXIT_CODES = [126, 127];
const LISTENER_CHECK_INTERVAL_MS = 1000;
/** Some servers listen only on loopback while they initialise. */
const MAX_LOOPBACK_ONLY_MS = 10_000;
const TAIL_LINE_COUNT = 30;
const MAX_REPORTED_SERVICES = 5;

interface StartAttempt {
  replica: Replica;
  state: ProgramState;
  /** The `startedAtMs` of the process that was found ready. */
  readyStartMs?: number;
  wasEverReady: boolean;
  /** The `exitCount` when a program last became ready. */
  baselineExitCount: number;
  listenersCheckedAtMs: number;
  loopbackOnlySinceMs?: number;
}

const isReady = ({ state, readyStartMs }: StartAttempt): boolean =>
  readyStartMs !== undefined && readyStartMs === state.startedAtMs;

const isInCrashLoop = ({ replica, state, baselineExitCount }: StartAttempt): boolean =>
  replica.service.startTimeoutMs === undefined && state.exitCount - baselineExitCount >= MAX_EXIT_COUNT;

/** Returns the local addresses of the listeners on `port`, in the hexadecimal form of /proc/net/tcp. */
async function listListeners({ machine }: Replica, port: number): Promise<string[]> {
  const table = await text(machine.spawn('exec', ['cat', '/proc/net/tcp', '/proc/net/tcp6']).stdout);
  const listeners = table.matchAll(/^ *\d+: (\w+):(\w+) \S+ 0A /gm);
  return [...listeners].filter((match) => Number.parseInt(match[2] ?? '', 16) === port).map((match) => match[1] ?? '');
}

const isLoopback = (hexAddress: string): boolean => /^(0{16}FFFF0000)?\w{6}7F$|^0{24}01000000$/.test(hexAddress);

async function probe(attempt: StartAttempt): Promise<boolean> {
  const { replica, state } = attempt;
  const { startedAtMs, program } = state;
  const nowMs = performance.now();
  if (startedAtMs === undefined) return false;
  if (!program.port) return nowMs - startedAtMs >= MIN_UPTIME_MS;
  const socket = await connectToAny(replica.listenerAddresses, program.port, CONNECT_TIMEOUT_MS);
  socket?.destroy();
  if (socket) return true;

  // A sidecar may listen on loopback, where the supervisor cannot connect.
  const isSidecar = program.name !== replica.service.name;
  if (nowMs - attempt.listenersCheckedAtMs < LISTENER_CHECK_INTERVAL_MS / (isSidecar ? 5 : 1)) return false;
  attempt.listenersCheckedAtMs = nowMs;
  const isOnLoopback = (await listListeners(replica, program.port)).some(isLoopback);
  const isIsolated = !replica.address.startsWith('127.');
  attempt.loopbackOnlySinceMs = isOnLoopback && isIsolated ? (attempt.loopbackOnlySinceMs ?? nowMs) : undefined;
  return isSidecar && isOnLoopback && isIsolated;
}

function formatFailure({ replica, state, loopbackOnlySinceMs }: StartAttempt, elapsedMs: number): string {
  const { service, log, number } = replica;
  const { program, exitCount, exitCode } = state;
  let reason = `it did not accept connections on port ${program.port} within ${formatDuration(Math.floor(elapsedMs / 1000) * 1000)}`;
  if (exitCount > 0)
    reason = `its command exited with code ${exitCode}${exitCount > 1 ? ` (${exitCount} attempts)` : ''}`;
  if (exitCode === 0) reason += '. The command must stay in the foreground';
  if (loopbackOnlySinceMs !== undefined)
    reason = `it listens on port ${program.port} only on loopback, which other hosts cannot reach. Listen on 0.0.0.0`;
  const subject = program.name === service.name ? 'Service' : `Sidecar ${program.name} of service`;
  const output = log.readTail(TAIL_LINE_COUNT);
  const replicaLabel = service.replicas > 1 ? ` (replica ${number})` : '';
  const outputLines = output ? `Output:\n${output.replace(/^/gm, '  ')}` : 'It wrote no output.';
  return `${subject} ${service.name}${replicaLabel} did not start: ${reason}. ${outputLines}`;
}

/** Returns the attempts to report, or none while waiting may still help. */
function findFailures(pending: StartAttempt[], elapsedMs: number): StartAttempt[] {
  const fatal = pending.filter(
    ({ state, loopbackOnlySinceMs = Number.POSITIVE_INFINITY }) =>
      FATAL_EXIT_CODES.includes(state.exitCode ?? 0) || performance.now() - loopbackOnlySinceMs > MAX_LOOPBACK_ONLY_MS,
  );
  if (fatal.length > 0) return fatal;
  // A program that exits may be waiting for one that is still starting, so only the latter's timeout applies.
  const starting = pending.filter((attempt) => !isInCrashLoop(attempt));
  const hasTimedOut = starting.some(({ replica, state }) => {
    const dependencies = state.exitCount > 0 ? starting.map((other) => other.replica) : [replica];
    return dependencies.every(({ service }) => elapsedMs > (service.startTimeoutMs ?? DEFAULT_START_TIMEOUT_MS));
  });
  return starting.length === 0 || hasTimedOut ? pending : [];
}

/** Resolves once every program of `replicas` is ready. Throws `ServiceError` with the output of those that are not. */
export async function waitUntilReady(replicas: Replica[]): Promise<void> {
  const startMs = performance.now();
  const attempts = replicas.flatMap((replica) =>
    replica.states.map(
      (state): StartAttempt => ({
        replica,
        state,
        wasEverReady: false,
        baselineExitCount: 0,
        listenersCheckedAtMs: startMs,
      }),
    ),
  );
  const listPending = (): StartAttempt[] => attempts.filter((attempt) => !isReady(attempt));
  for (; ; await sleep(POLL_INTERVAL_MS)) {
    await Promise.all(
      listPending().map(async (attempt) => {
        const { startedAtMs } = attempt.state;
        if (!(await probe(attempt))) return;
        attempt.readyStartMs = startedAtMs;
        if (!attempt.wasEverReady) for (const other of attempts) other.baselineExitCount = other.state.exitCount;
        attempt.wasEverReady = true;
      }),
    );
    const pending = listPending();
    if (pending.length === 0) return;
    const elapsedMs = performance.now() - startMs;
    const failures = findFailures(pending, elapsedMs);
    if (failures.length === 0) continue;
    // The output takes another pipe than the exit code, and may arrive after it.
    await sleep(200);
    const firstByProgram = [...Map.groupBy(failures, ({ state }) => state.program.name).values()].map(
      ([first]) => first,
    );
    const reported = firstByProgram.filter((first) => first !== undefined).slice(0, MAX_REPORTED_SERVICES);
    throw new ServiceError(reported.map((attempt) => formatFailure(attempt, elapsedMs)).join('\n\n'));
  }
}
