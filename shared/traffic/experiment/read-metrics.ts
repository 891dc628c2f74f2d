import * as z from 'zod';
import { finalUntil } from '../../checks/periods.ts';
import type { Metrics, Reading } from '../../ports/metrics.ts';
import type { Uses } from '../../ports/services.ts';
import type { Run } from '../../run/run.ts';
import type { Metric } from '../../template/template.ts';
import { readingOf } from './metrics.ts';
import { replayKey, type Second, SHEET_MS, secondSchema, sheetName } from './protocol.ts';

const sheetSchema = z.array(secondSchema);
const LONGEST_REUSE_MS = 15_000;

export async function readSeconds(
  { leases, clock }: Uses<'leases'>,
  run: Run,
  from: number,
  to: number,
): Promise<Second[]> {
  const [first, last] = [Math.max(from, run.startedAt ?? 0), Math.min(to - 1, clock.now())];
  const count = Math.floor(last / SHEET_MS) - Math.floor(first / SHEET_MS) + 1;
  const sheets = Array.from({ length: Math.max(0, count) }, async (_, index) => {
    const stored = await leases.get(replayKey(run.id, sheetName(first + index * SHEET_MS)));
    return stored ? sheetSchema.parse(JSON.parse(stored.body)) : [];
  });
  return (await Promise.all(sheets)).flat().filter(({ at }) => from <= at && at < to);
}

/**
 * Answers for the run's replay, and passes other metrics on. The replay's make the checks look twice a second, and the
 * others are billed by the read, so one is asked for again only when it would have been, or has a new final point.
 */
export function metricsWithReplay(s: Uses<'leases'>, metrics: Metrics, run: Run): Metrics {
  const latest = new Map<number, { asked: string; at: number; readings: Reading[] }>();
  async function readOthers(wanted: Metric[], from: number, to: number): Promise<Reading[]> {
    const [at, periodMs] = [s.clock.now(), wanted[0]?.periodMs];
    if (!periodMs) return [];
    const asked = JSON.stringify([wanted, from, to, wanted.map((metric) => finalUntil(metric, at))]);
    const known = latest.get(periodMs);
    if (known?.asked === asked && at - known.at < Math.min(LONGEST_REUSE_MS, periodMs / 4)) return known.readings;
    const readings = await metrics.read(wanted, from, to);
    if (readings.every((reading) => 'points' in reading)) latest.set(periodMs, { asked, at, readings });
    return readings;
  }
  return {
    alarms: (names) => metrics.alarms(names),
    async read(wanted, from, to) {
      const others = wanted.filter(({ source }) => source.kind !== 'replay');
      const [readings, seconds] = await Promise.all([
        readOthers(others, from, to),
        others.length < wanted.length ? readSeconds(s, run, from, to) : [],
      ]);
      return wanted.map((metric) => readings[others.indexOf(metric)] ?? readingOf(metric, seconds));
    },
  };
}
