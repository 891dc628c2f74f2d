import type { Exposure } from '../../protocol/exposure.ts';
import type { Host, HostProcess } from '../host.ts';
import { countProcesses, findProcesses, listProgramNames, type ProcessMatch } from './match.ts';

const SCAN_INTERVAL_MS = 500;

/** How many of the matching processes a fault's mechanism acts on. */
export interface Coverage {
  reachedCount: number;
  missedCount: number;
  /** The program names of the reached processes. */
  programs: string[];
}

/**
 * Returns a function that gives the worst coverage so far, scanning at most every `SCAN_INTERVAL_MS`. A miss counts
 * only if two consecutive scans have one, so that a short command that happens to match does not.
 * `isReached` returns undefined for a process that the fault does not apply to.
 */
export function trackCoverage(
  host: Host,
  match: ProcessMatch,
  targets: HostProcess[],
  isReached: (process: HostProcess) => boolean | undefined,
): () => Coverage {
  let coverage: Coverage = { reachedCount: targets.length, missedCount: 0, programs: listProgramNames(targets) };
  let [scannedAtMs, previousMissedCount] = [host.now(), 0];
  return () => {
    if (host.now() - scannedAtMs < SCAN_INTERVAL_MS) return coverage;
    scannedAtMs = host.now();
    const groups = Map.groupBy(findProcesses(host, match), isReached);
    const currentMissedCount = groups.get(false)?.filter((process) => host.status(process)).length ?? 0;
    const missedCount = Math.min(currentMissedCount, previousMissedCount);
    previousMissedCount = currentMissedCount;
    if (missedCount > coverage.missedCount) {
      coverage = { ...coverage, reachedCount: groups.get(true)?.length ?? 0, missedCount };
    }
    return coverage;
  };
}

export function formatMissRemedy(missedCount: number): string {
  return `The fault did not reach ${countProcesses(missedCount)} that matched, such as a replacement that started after the injection. Match the parent process or the unit.`;
}

/** The events of a missed process cannot be counted, so `eligible` assumes the average of the reached ones for it. */
export function applyCoverage(exposure: Exposure, { reachedCount, missedCount }: Coverage): Exposure {
  if (missedCount === 0) return exposure;
  return {
    ...exposure,
    eligible: Math.ceil(exposure.eligible * (1 + missedCount / Math.max(1, reachedCount))),
    remedy: [exposure.remedy, formatMissRemedy(missedCount)].filter(Boolean).join(' '),
  };
}
