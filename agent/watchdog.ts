import { type ChildProcess, spawn } from 'node:child_process';
import { uptime } from 'node:os';
import { dirname } from 'node:path';
import { Refusal } from '../shared/faults/fault.ts';
import { listFolder, readText } from './files.ts';
import type { JournalStore } from './journal-store.ts';
import { isInSsmUnit, moveTo } from './placement.ts';
import { argumentsOf, readStatus } from './processes.ts';

/** The agent gets this long to act first. */
const GRACE_MS = 1000;

const seconds = (ms: number): number => Math.ceil((Math.max(0, ms) + GRACE_MS) / 1000);

function uptimeIn(ms: number): number {
  return Math.ceil(Number.parseFloat(readText('/proc/uptime') ?? String(uptime()))) + seconds(ms);
}

/** The directories of the steps whose watchdog is running, whether or not they still exist. */
export function listWatchedDirectories(): Set<string> {
  const scripts = listFolder('/proc').map((name) => (/^\d+$/.test(name) && argumentsOf(Number(name))[1]) || '');
  return new Set(scripts.filter((script) => script.endsWith('/watchdog.sh')).map((script) => dirname(script)));
}

/** The agent's end of watchdog.sh. */
export class Watchdog {
  readonly #shell: ChildProcess;
  #deadline: number;
  #patienceEndsAt: number;

  constructor(store: JournalStore, leaseLeftMs: number, deadlineInMs: number, onDeath: () => void) {
    this.#deadline = uptimeIn(deadlineInMs);
    this.#patienceEndsAt = performance.now() + leaseLeftMs;
    const args = [`${store.directory}/watchdog.sh`, String(seconds(leaseLeftMs)), String(this.#deadline), store.mirror];
    this.#shell = spawn('sh', args, { detached: true, stdio: ['pipe', 'pipe', 'ignore', store.privateDescriptor] });
    this.#shell.on('exit', onDeath).on('error', onDeath);
    this.#shell.stdin?.on('error', () => {});
  }

  async armed(): Promise<void> {
    const { pid, stdout } = this.#shell;
    if (pid) moveTo(pid, 'watchdog');
    const answer = await new Promise((resolve) => stdout?.once('data', resolve).once('end', resolve));
    if (!pid || !answer) throw new Refusal('no-watchdog', 'The watchdog did not start. Check free memory and pids.');
    if (isInSsmUnit(pid)) {
      const reason =
        "The watchdog cannot leave the SSM Agent's cgroup, so it would die with it. Make /sys/fs/cgroup writable.";
      throw new Refusal('no-watchdog', reason);
    }
  }

  isFrozen(): boolean {
    return readStatus(this.#shell.pid ?? 0)?.state === 'T';
  }

  /** The fault may stay for this much longer, unless the deadline comes first. */
  vouch(ms: number): void {
    this.#patienceEndsAt = performance.now() + ms;
    this.#shell.stdin?.write(`${seconds(ms)} ${this.#deadline}\n`);
  }

  setDeadline(inMs: number): void {
    this.#deadline = uptimeIn(inMs);
    this.vouch(this.#patienceEndsAt - performance.now());
  }

  /** The undo has begun in a session of its own, so the watchdog need not kill the agent that waits to report it. */
  awaitUndo(ms: number): void {
    this.#deadline = uptimeIn(ms);
    this.vouch(ms);
  }

  /** After `dirty` the watchdog keeps trying the undo, and lets the agent live to report. */
  dismiss(state: 'clean' | 'dirty'): void {
    this.#shell.stdin?.end(`${state}\n`);
    this.#shell.kill('SIGCONT');
  }
}
