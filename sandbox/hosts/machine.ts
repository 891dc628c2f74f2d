import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { LOADER_ENV } from '../node-libraries.ts';
import type { Unit } from './cgroups.ts';

export type Child = ChildProcessWithoutNullStreams;

/** The environment of a machine's service, with paths as the machine sees them. */
export interface Workspace {
  /** A writable view of the services' directory. */
  directory: string;
  home: string;
  /** The command prefix that changes to the service's user. */
  switchUser: string[];
}

/** What differs between a namespace host and a process-tree one. */
export interface Machine {
  /** As the host sees it. */
  readonly stateDir: string;
  /** Holds what the supervisor gives the host to run: the path for the supervisor, and the path on the host. */
  readonly programs: { outside: string; inside: string };
  /** Only a machine that runs a service has one. */
  readonly workspace?: Workspace;
  /** Seeds the runtime and the agent again, since a rebuild outdates them and a user can delete them. */
  restoreRuntime?(): void;
  /** Resolves once the host is up. `onDown` is called when it goes down, for whatever reason. */
  boot(onDown: () => void): Promise<void>;
  /** Resolves once none of the host's processes is left. */
  halt(): Promise<void>;
  setLink(up: boolean): Promise<void>;
  /** Starts a program on the host, as a process group of its own. */
  spawn(unit: Unit, argv: string[], env?: Record<string, string>): Child;
}

/**
 * Runs "$@" as a child and takes its exit code, without the shell's own "Killed". A wrapper that passed signals on,
 * as nsenter does, would stay stopped after its child was paused and resumed.
 */
export const RUN_AS_CHILD = 'exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit';

export function spawnGroup([program = '', ...args]: string[], env: Record<string, string>): Child {
  const child = spawn(program, args, { detached: true, cwd: '/', env: { ...LOADER_ENV, ...env } });
  // A program need not read its input.
  child.stdin.on('error', () => {});
  child.on('error', (error) => console.error(error));
  return child;
}

export function killGroup({ pid }: Child): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // Already gone.
  }
}

/** The exit code, once the program has ended and nothing holds its output open. */
export function closed(child: Child): Promise<number> {
  return new Promise((resolve) => {
    child.once('close', (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
  });
}

/** Stops waiting for the output of what the program left in the background. */
export function releaseOutput(child: Child): void {
  setTimeout(() => {
    // After one more poll, so that a busy supervisor still reads what was written in time.
    setImmediate(() => {
      child.stdout.destroy();
      child.stderr.destroy();
    });
  }, 100);
}

export function installPrograms(folder: string): void {
  const programs = {
    // Waiting for one child, a shell reaps every orphan too.
    init: `while :; do /bin/sh "\${0%/*}/amazon-ssm-agent"; sleep 1; done`,
    // Only a name in the process list: the supervisor does its work. Its input stays open and silent.
    'amazon-ssm-agent': 'read -r _',
  };
  mkdirSync(join(folder, 'bin'), { recursive: true });
  mkdirSync(join(folder, 'ssm'), { mode: 0o700 });
  for (const [name, text] of Object.entries(programs)) writeFileSync(join(folder, 'bin', name), `${text}\n`);
}
