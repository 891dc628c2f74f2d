import type { Exposure } from '../../protocol/exposure.ts';
import type { Host } from '../host.ts';
import { applyCoverage, trackCoverage } from '../process/coverage.ts';
import { findProcesses, type ProcessMatch } from '../process/match.ts';
import { entriesOf, folderOf, type IoLimit, type Rates } from './io-limit.ts';
import { sumProcField } from './stressor.ts';

const BUFFERED_REMEDY =
  'The processes wrote faster than the limit, because cgroup v1 does not limit buffered writes. Use io-delay, or a host with cgroup v2.';

/** Returns a function that measures the bytes that were subject to `limits`, even if their rate stayed below them. */
export function trackThrottledBytes(
  host: Host,
  args: ProcessMatch & Rates,
  limits: IoLimit[],
): () => { exposure: Exposure; processes: string[] } {
  const targets = findProcesses(host, args);
  const getCoverage = trackCoverage(host, args, targets, (process) => {
    const cgroup = host.ioCgroup(process);
    return cgroup && limits.some(({ directory }) => `${folderOf(cgroup)}/`.startsWith(`${directory}/`));
  });
  const countLimitedBytes = (): number =>
    entriesOf(args)
      .flatMap(([direction]) => limits.map((limit) => limit.bytes(direction)))
      .reduce((sum, bytes) => sum + bytes, 0);
  const countWrittenBytes = (): number => sumProcField(host, targets, 'io', 'write_bytes');
  const isV1 = targets.some((target) => host.ioCgroup(target)?.version === 1);
  const start = { timeMs: host.now(), limitedBytes: countLimitedBytes(), writtenBytes: countWrittenBytes() };
  let affected = 0;
  return () => {
    affected = Math.max(affected, countLimitedBytes() - start.limitedBytes);
    const writtenBytes = countWrittenBytes() - start.writtenBytes;
    const allowedBytes =
      (args.write ?? Number.POSITIVE_INFINITY) * limits.length * (1 + (host.now() - start.timeMs) / 1000);
    const isBypassed = isV1 && writtenBytes > Math.max(affected, 1.5 * allowedBytes);
    const exposure: Exposure = isBypassed
      ? { affected, eligible: writtenBytes, unit: 'bytes', remedy: BUFFERED_REMEDY }
      : { affected, eligible: affected, unit: 'bytes' };
    const coverage = getCoverage();
    return { exposure: applyCoverage(exposure, coverage), processes: coverage.programs };
  };
}
