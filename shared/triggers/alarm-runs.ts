import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import type { RunView } from '../run/run.ts';
import { update } from '../store/update.ts';

/** The latest run, of any template, that an alarm triggered and that got as far as a fault. */
const LATEST: Key = { partition: 'alarm-runs', sort: 'latest' };

interface AlarmRun {
  format: 1;
  id: string;
  endedAt: number;
}

export async function noteAlarmRun(s: Uses, view: RunView): Promise<void> {
  const endedAt = view.endedAt ?? s.clock.now();
  await update<AlarmRun>(s, LATEST, (latest) =>
    latest && latest.endedAt >= endedAt ? undefined : { format: 1, id: view.id, endedAt },
  );
}

export async function latestAlarmRun({ table }: Uses): Promise<AlarmRun | undefined> {
  return (await table.get<AlarmRun>(LATEST))?.value;
}
