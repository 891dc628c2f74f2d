import type * as z from 'zod';
import { complain, flag, port, text } from '../../units/index.ts';
import { Refusal } from '../fault.ts';
import type { Host, HostProcess } from '../host.ts';
import { isInUnit, unitName } from './unit.ts';

export interface ProcessMatch {
  process?: string;
  program?: string;
  port?: number;
  unit?: string;
  single?: boolean;
  children?: boolean;
}

export const matchArgs = {
  process: text.optional().describe('Whole words to find in the command line, as literal text, such as "orders.jar".'),
  program: text.optional().describe('The whole name of the program, as killall takes it, such as "nginx".'),
  port: port.optional().describe('A TCP or UDP port that the process listens on, or whose connections it holds.'),
  unit: unitName
    .optional()
    .describe(
      'The systemd unit that the process runs in. Of "process", "program", "port" and "unit", all that are given must match.',
    ),
  single: flag.optional().describe('Refuses the fault if more than one process matches, not counting child processes.'),
  children: flag
    .optional()
    .describe('Whether the descendants of a matching process are affected too. They are by default.'),
};

export function requireMatcher(args: ProcessMatch, context: z.RefinementCtx): void {
  if ([args.process, args.program, args.port, args.unit].every((one) => one === undefined)) {
    complain(context, 'no process is named', 'Give "process", "program", "port" or "unit".');
  }
}

/** Whole words only, so that `worker --id 1` spares `worker --id 10`, and `java` still finds `/usr/bin/java`. */
export function commandMatches(command: string, words: string): boolean {
  const wanted = words.trim().replace(/\s+/g, ' ');
  const literal = wanted.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll(' ', '\\s+');
  const before = /^[\p{L}\p{N}_-]/u.test(wanted) ? '(?<![\\p{L}\\p{N}_-])' : '';
  const after = /[\p{L}\p{N}_-]$/u.test(wanted) ? '(?![\\p{L}\\p{N}_-]|\\.\\d)' : '';
  return new RegExp(before + literal + after, 'u').test(command);
}

/** The kernel cuts a name at 15 bytes, so the rest of a longer one is looked for in the command line. */
function isProgram({ name, command }: HostProcess, program: string): boolean {
  return (
    name === program || (Buffer.byteLength(name) === 15 && program.startsWith(name) && commandMatches(command, program))
  );
}

/** `roots` and their descendants among `processes`, each once. */
export function addDescendants(roots: HostProcess[], processes: HostProcess[]): HostProcess[] {
  const childrenByParent = Map.groupBy(processes, ({ parent }) => parent);
  const found = new Map(roots.map((root) => [root.pid, root]));
  // The iterator also visits the entries that the loop adds.
  for (const { pid, startTime } of found.values()) {
    for (const child of childrenByParent.get(pid) ?? []) if (child.startTime >= startTime) found.set(child.pid, child);
  }
  return [...found.values()];
}

function filterProcesses(host: Host, processes: HostProcess[], match: ProcessMatch): HostProcess[] {
  const { process, program, port, unit } = match;
  const named = processes
    .filter(({ command }) => process === undefined || commandMatches(command, process))
    .filter((one) => program === undefined || isProgram(one, program))
    .filter(({ pid }) => unit === undefined || isInUnit(host.read(`/proc/${pid}/cgroup`) ?? '', unit));
  if (port === undefined) return named;
  const ports = host.ports(named, ['tcp', 'udp']);
  return named.filter(({ pid }) => ports.get(pid)?.includes(port));
}

export function findProcesses(host: Host, match: ProcessMatch): HostProcess[] {
  const processes = host.processes();
  const matching = filterProcesses(host, processes, match);
  return match.children === false ? matching : addDescendants(matching, processes);
}

export function listProgramNames(processes: HostProcess[]): string[] {
  return [...new Set(processes.map(({ name }) => name))];
}

export function describeMatch({ process, program, port, unit }: ProcessMatch): string {
  const parts = [
    program && `named "${program}"`,
    process && `with "${process}" in its command line`,
    port && `listening on port ${port}`,
    unit && `in the unit ${unit}`,
  ];
  return parts.filter(Boolean).join(' and ');
}

export function requireSingle(found: HostProcess[], match: ProcessMatch): void {
  if (!match.single) return;
  const pids = new Set(found.map(({ pid }) => pid));
  const rootCount = found.filter(({ parent }) => !pids.has(parent)).length;
  if (rootCount < 2) return;
  const reason = `There are ${rootCount} processes ${describeMatch(match)}. Narrow the match, or remove "single".`;
  throw new Refusal('unsupported', reason);
}

export function requireProcesses(host: Host, match: ProcessMatch): HostProcess[] {
  const found = findProcesses(host, match);
  requireSingle(found, match);
  if (found.length > 0) return found;
  const ports =
    match.port === undefined ? [] : [...new Set([...host.ports(host.processes(), ['tcp']).values()].flat())];
  const listening = ports.length > 0 ? ` Its processes listen on port ${ports.slice(0, 20).join(', ')}.` : '';
  throw new Refusal(
    'no-match',
    `There is no process ${describeMatch(match)}. Compare with "ps -eo pid,unit,comm,args" on the host: ` +
      `only whole words match, and pid 1, Squall, the SSM Agent and the pods of a targeted node never do.${listening}`,
  );
}

export function countProcesses(count: number): string {
  return `${count} ${count === 1 ? 'process' : 'processes'}`;
}
