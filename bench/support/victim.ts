import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import type { TestHost } from '../../test/support/hosts.ts';
import { msUntil } from './timing.ts';

export interface Victim {
  /** On its host. */
  pid: number;
  /** The host's /proc, as this process reaches it. Reading it starts nothing, so it can be polled each millisecond. */
  proc: string;
  frozen(): boolean;
}

export const FREEZE = { type: 'process-pause', args: { process: 'bench-victim' } };

/** Empty for a process that has gone. */
export function readProc(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The folders of the processes whose command line matches. */
export function findProcesses(proc: string, pattern: RegExp): string[] {
  return readdirSync(proc)
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => `${proc}/${pid}`)
    .filter((folder) => pattern.test(readProc(`${folder}/cmdline`).replaceAll('\0', ' ')));
}

/** An idle process on a sandbox host, for a tool to freeze. */
export async function startVictim(host: TestHost): Promise<Victim> {
  const name = `${FREEZE.args.process} ${randomUUID()}`;
  const pid = await host.background(['bash', '-c', 'exec -a "$0" sleep 9999', name]);
  const find = (): string | undefined => findProcesses('/proc', new RegExp(`^${name}`))[0];
  await msUntil('the victim ran', find, { everyMs: 20 });
  const folder = find();
  return { pid, proc: `${folder}/root/proc`, frozen: () => readFileSync(`${folder}/stat`, 'utf8').includes(') T ') };
}
