import { Refusal } from '../fault.ts';
import type { Host, HostProcess } from '../host.ts';
import { describeMatch, type ProcessMatch, requireProcesses, requireSingle } from '../process/match.ts';

export interface Jvm extends HostProcess {
  /** Its pid in its own namespace. */
  innerPid: number;
  uid: number;
  gid: number;
  /** Java 8 with -XX:+DisableExplicitGC. Later versions still collect for a diagnostic command. */
  ignoresGcRequests: boolean;
}

const OPTION_VARIABLES = /^(JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|_JAVA_OPTIONS)=/;
const CLOSING_OPTIONS = ['-XX:+DisableAttachMechanism', '-XX:-EnableDynamicAgentLoading'];
/** A performance counter's name is followed by padding, and then by its value. */
const JAVA_BEFORE_8 = /java\.property\.java\.version\0+1\.([0-7])\./;
const SIGQUIT_BIT = 4;
/** The default of -XX:PerfDataMemorySize. */
const PERF_DATA_BYTES = 32 * 1024;
const MOST_JVMS = 16;

/** The JVM's performance counters, or '' if they are disabled. They include the options from argument files. */
function readPerfData(host: Host, pid: number, memoryMap: string): string {
  const address = /^([0-9a-f]+)-.*\/hsperfdata_[^/\n]*\/\d+( \(deleted\))?$/m.exec(memoryMap)?.[1];
  if (!address) return '';
  try {
    // Read from memory, because the JVM's user controls the path of the mapped file.
    return host.readBytes(`/proc/${pid}/mem`, Number.parseInt(address, 16), PERF_DATA_BYTES)?.toString() ?? '';
  } catch {
    // kernel.yama.ptrace_scope=3 denies this read even to root, and attaching does not need it.
    return '';
  }
}

/** `option` is a boolean flag such as `-XX:+Name`. The JVM uses the last setting of a flag. */
function isInEffect(options: string, option: string): boolean {
  const opposite = option.replace(/(?<=:)[+-]/, (sign) => (sign === '+' ? '-' : '+'));
  return options.lastIndexOf(option) > options.lastIndexOf(opposite);
}

/** Returns text that contains the JVM's options. A later one overrides an earlier one. */
function readOptions(host: Host, { pid, command }: HostProcess, memoryMap: string): string {
  const variables = (host.read(`/proc/${pid}/environ`) ?? '').split('\0');
  const optionVariables = variables.filter((variable) => OPTION_VARIABLES.test(variable));
  return [...optionVariables, command, readPerfData(host, pid, memoryMap)].join(' ');
}

/** Why attaching would fail or do harm, as far as can be told from outside. */
function obstacle(host: Host, jvm: Jvm, library: string, options: string, catchesQuit: boolean): string | undefined {
  const root = `/proc/${jvm.pid}/root`;
  const closing = CLOSING_OPTIONS.find((option) => isInEffect(options, option));
  if (closing) return `was started with ${closing}. Start it without that option`;
  const oldVersion = JAVA_BEFORE_8.exec(options)?.[1];
  if (oldVersion) return `is Java ${oldVersion}, which cannot load Squall's Java agent. Run it on Java 8 or later`;
  if (/t/i.test(jvm.state)) return 'is stopped. Resume it first';
  if (/\/(j9vm|compressedrefs|default)$/.test(library)) return 'is OpenJ9. Only HotSpot is supported';
  if (host.stat(`${root}${library}/libjvm.so`) && !host.stat(`${root}${library}/../libinstrument.so`)) {
    return 'has no module java.instrument. Add that module to its runtime';
  }
  if (!host.stat(`${root}/tmp`)?.isFolder) return 'has no /tmp. Give it one that it can write to';
  if (!catchesQuit && !host.stat(`${root}/tmp/.java_pid${jvm.innerPid}`)) {
    return 'has no attach socket, and the signal that opens one would kill it. Start it without -Xrs';
  }
  return undefined;
}

const JVM_LIBRARY = /(\/.*)\/libjvm\.so( \(deleted\))?$/m;

export function isJvm(host: Host, { pid }: HostProcess): boolean {
  return JVM_LIBRARY.test(host.read(`/proc/${pid}/maps`) ?? '');
}

function inspect(host: Host, process: HostProcess): Jvm[] {
  const memoryMap = host.read(`/proc/${process.pid}/maps`) ?? '';
  const library = JVM_LIBRARY.exec(memoryMap)?.[1];
  const status = host.read(`/proc/${process.pid}/status`);
  if (!library || !status) return [];
  const field = (name: string): string[] => new RegExp(`^${name}:\\s+(.*)$`, 'm').exec(status)?.[1]?.split(/\s+/) ?? [];
  const [uid, gid] = [Number(field('Uid')[1]), Number(field('Gid')[1])];
  const options = readOptions(host, process, memoryMap);
  // Java 9 removed the processor's directory from the library's path.
  const ignoresGcRequests =
    /\/lib\/(amd64|aarch64)\/\w+$/.test(library) && isInEffect(options, '-XX:+DisableExplicitGC');
  const jvm = { ...process, uid, gid, ignoresGcRequests, innerPid: Number(field('NSpid').at(-1) ?? process.pid) };
  const catchesQuit = (Number.parseInt(field('SigCgt')[0]?.at(-1) ?? '0', 16) & SIGQUIT_BIT) !== 0;
  const why = obstacle(host, jvm, library, options, catchesQuit);
  if (why) throw new Refusal('unsupported', `The JVM with pid ${jvm.pid} ${why}.`);
  return [jvm];
}

/** The matching processes that are JVMs, so never the script that started one. */
export function requireJvms(host: Host, match: ProcessMatch): Jvm[] {
  const jvms = requireProcesses(host, { ...match, single: false }).flatMap((process) => inspect(host, process));
  if (jvms.length === 0) throw new Refusal('no-match', `No process ${describeMatch(match)} is a JVM.`);
  requireSingle(jvms, match);
  if (jvms.length > MOST_JVMS) {
    throw new Refusal('unsupported', `${jvms.length} JVMs match; at most ${MOST_JVMS}. Narrow "process" or "port".`);
  }
  return jvms;
}
