import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { requirement, systemTools } from '../support/system-tools.ts';

export const SOON = { timeout: 20_000, interval: 100 };

export const hasHostTools = (): boolean => systemTools({ ip: 'iproute2', curl: 'curl', pgrep: 'procps' });

export function hasNamespaces(): boolean {
  const user = process.getuid?.() === 0 ? [] : ['--user', '--map-root-user'];
  const allowed = spawnSync('unshare', [...user, '--net', '--pid', '--fork', '--mount-proc', 'true']).status === 0;
  return hasHostTools() && requirement(allowed, 'Linux namespaces');
}

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The machine's live processes that have this text in their command line or environment. */
export function processesWith(text: string): string[] {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.filter((pid) => (read(`/proc/${pid}/cmdline`) + read(`/proc/${pid}/environ`)).includes(text));
}

/** A process and all that descend from it. */
export function processTree(pid: number): number[] {
  const children = read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean);
  return [pid, ...children.flatMap((child) => processTree(Number(child)))];
}

export const isRunning = (pid: number): boolean => read(`/proc/${pid}/cmdline`) !== '';
