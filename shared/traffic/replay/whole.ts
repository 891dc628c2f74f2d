import type { Numbered } from '../har/read-file.ts';
import type { Miss } from '../mock/match.ts';
import { Replayer, type ReplaySettings } from './replayer.ts';
import { ReplayReport } from './report.ts';

/** Plain JSON. */
export type ReplaySummary = Omit<ReplayReport, 'result' | 'skipped'> & { learned: string[]; strayCalls: Miss[] };

/** Replays the entries once, and resolves when the last has been answered. */
export async function replayWhole(entries: AsyncIterable<Numbered>, settings: ReplaySettings): Promise<ReplaySummary> {
  const report = new ReplayReport();
  const replayer = new Replayer(settings, report);
  try {
    await replayer.play(entries);
  } finally {
    await replayer.finish();
  }
  const learned = [...replayer.learned].sort();
  return { ...report, latencyMs: report.latencyMs, learned, strayCalls: settings.mocks?.strays ?? [] };
}
