import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { MAX_REPORTED_PROCESSES } from '../../../protocol/exposure.ts';

/** The share of the proxy's time that it may spend in /proc, after an initial `MAX_BUDGET_MS`. */
const BUDGET_SHARE = 0.05;
const MAX_BUDGET_MS = 100;

export interface QueryAttribution {
  /** The faulted queries whose sender was looked up. Under load they are a sample. */
  sampled: number;
  /** The part of `sampled` that the service sent. */
  fromService: number;
  processes: string[];
}

/** A process can exit between any two reads. */
function readOrDefault<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}

const readText = (path: string): string => readOrDefault(() => readFileSync(path, 'latin1'), '');
const listDirectory = (path: string): string[] => readOrDefault(() => readdirSync(path), []);

/** The targets of the /proc/PID/fd links of the sockets that send from `port`. */
function findSocketLinks(protocol: 'tcp' | 'udp', port: number): Set<string> {
  const hexPort = port.toString(16).toUpperCase().padStart(4, '0');
  const pattern = new RegExp(`^ *\\d+: \\w+:${hexPort} \\w+:00(?:35|00)(?: +\\S+){6} +(\\d+)`, 'gm');
  const table = readText(`/proc/net/${protocol}`) + readText(`/proc/net/${protocol}6`);
  return new Set([...table.matchAll(pattern)].map(([, inode]) => `socket:[${inode}]`));
}

/** Searches `rootPids` and their descendants. */
function findSocketOwner(rootPids: number[], links: Set<string>): number | undefined {
  const pids = new Set(rootPids);
  for (const pid of pids) {
    const isMatch = (fd: string): boolean => links.has(readOrDefault(() => readlinkSync(`/proc/${pid}/fd/${fd}`), ''));
    if (listDirectory(`/proc/${pid}/fd`).findLast(isMatch)) return pid;
    for (const tid of listDirectory(`/proc/${pid}/task`)) {
      for (const child of readText(`/proc/${pid}/task/${tid}/children`).match(/\d+/g) ?? []) pids.add(Number(child));
    }
  }
  return undefined;
}

/** Attributes queries to processes. Call `record` before the response is sent, while the sender's socket is open. */
export class QueryAttributor {
  readonly attribution: QueryAttribution = { sampled: 0, fromService: 0, processes: [] };
  servicePids: number[] = [];
  #budgetMs = MAX_BUDGET_MS;
  #updatedAtMs = performance.now();

  record(protocol: 'tcp' | 'udp', clientPort: number): void {
    const startMs = performance.now();
    this.#budgetMs = Math.min(MAX_BUDGET_MS, this.#budgetMs + (startMs - this.#updatedAtMs) * BUDGET_SHARE);
    this.#updatedAtMs = startMs;
    if (this.#budgetMs <= 0) return;
    const links = findSocketLinks(protocol, clientPort);
    // A sender that already closed its socket is unknown, and is left out of the sample.
    if (links.size > 0) this.#recordSender(findSocketOwner(this.servicePids, links));
    this.#budgetMs -= performance.now() - startMs;
  }

  #recordSender(pid: number | undefined): void {
    const { attribution } = this;
    attribution.sampled++;
    if (pid === undefined) return;
    attribution.fromService++;
    const name = readText(`/proc/${pid}/comm`).trim();
    if (name && !attribution.processes.includes(name) && attribution.processes.length < MAX_REPORTED_PROCESSES) {
      attribution.processes.push(name);
    }
  }
}
