import { Refusal } from '../fault.ts';
import type { Host, HostProcess, ProcessId } from '../host.ts';
import { type ProcessMatch, requireProcesses } from '../process/match.ts';

export function statusField(host: Host, { pid }: Pick<ProcessId, 'pid'>, name: string): string | undefined {
  return new RegExp(`^${name}:\\s*(.*)$`, 'm').exec(host.read(`/proc/${pid}/status`) ?? '')?.[1];
}

/** The matching processes, provided that Squall may reach into them and that nobody else has. */
export function requireUntraced(host: Host, match: ProcessMatch): HostProcess[] {
  if (host.read('/proc/sys/kernel/yama/ptrace_scope')?.trim() === '3') {
    throw new Refusal('unsupported', 'This host forbids all tracing: kernel.yama.ptrace_scope is 3. Use another host.');
  }
  const targets = requireProcesses(host, match);
  for (const target of targets) {
    const tracer = Number(statusField(host, target, 'TracerPid'));
    if (!tracer) continue;
    throw new Refusal('unsupported', `Process ${tracer} is tracing ${target.name} (${target.pid}). Detach it first.`);
  }
  return targets;
}
