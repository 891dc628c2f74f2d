import type { Child, Host, ProcessId } from '../host.ts';

/** A child's own time-out, which ends it even if the agent and the watchdog are killed together. */
export function lifetimeSeconds(durationMs: number): number {
  return Math.ceil(durationMs / 1000) + 5;
}

/** `timeout` leads the child's process group, and kills all of it. */
export function startForAtMost(host: Host, durationMs: number, argv: string[], stressor = false): Promise<Child> {
  return host.start({ argv: ['timeout', '-s', 'KILL', String(lifetimeSeconds(durationMs)), ...argv], stressor });
}

/** An option that is `true` is a switch. */
export function startStressNg(
  host: Host,
  durationMs: number,
  options: Record<string, string | number | true>,
): Promise<Child> {
  const all = { ...options, timeout: lifetimeSeconds(durationMs), 'temp-path': host.folder };
  const flags = Object.entries<unknown>(all).flatMap(([name, value]) => [
    `--${name}`,
    ...(value === true ? [] : [`${value}`]),
  ]);
  // Left to itself, stress-ng shields its own processes from the out-of-memory killer.
  return host.start({ argv: ['stress-ng', ...flags, '--no-oom-adjust', '--quiet'], stressor: true });
}

/** Sums the numeric line `name` of /proc/PID/`file` over `processes`. */
export function sumProcField(host: Host, processes: ProcessId[], file: string, name: string): number {
  const line = new RegExp(`^${name}:\\s*(\\d+)`, 'm');
  const values = processes.map(({ pid }) => Number(line.exec(host.read(`/proc/${pid}/${file}`) ?? '')?.[1] ?? 0));
  return values.reduce((sum, value) => sum + value, 0);
}

/** How the child ended and the last thing that it said, once it has ended. */
export function lastWords(name: string, child: Child): string | undefined {
  const exit = child.exit();
  const said = child.output().trim().split('\n').at(-1);
  return exit && `${name} ${exit}${said ? ` (${said.slice(0, 200)})` : ''}`;
}
