import type { Uses } from '../ports/services.ts';
import { mapAtOnce } from '../store/batches.ts';
import { findRun, OPEN_RUNS } from './records.ts';
import type { Run } from './run.ts';

/** Queued and live runs. */
export async function unfinishedRuns(s: Uses): Promise<Run[]> {
  const markers = await s.table.query({ partition: OPEN_RUNS });
  const runs = await mapAtOnce(markers, ({ key }) => findRun(s, key.sort));
  return runs.filter((run): run is Run => run !== undefined && run.phase !== 'finished');
}
