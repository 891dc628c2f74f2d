import { trafficRecord } from '../../faults/traffic/traffic-record.ts';
import type { UploadForm } from '../../ports/leases.ts';
import type { Uses } from '../../ports/services.ts';
import type { Run } from '../../run/run.ts';
import type { FaultUse } from '../../template/template.ts';
import { openStoredRecording, type StoredRecording, signPartUploads } from '../stored/catalogue.ts';

export function recordingsAmong(faults: FaultUse[]): { name: string; retention: number }[] {
  return faults.filter(({ type }) => type === trafficRecord.type).map(({ args }) => trafficRecord.args.parse(args));
}

/** For a step that records: signs the form by which its hosts upload. The first call lists the recording. */
export function recordingForm(
  s: Uses<'leases'>,
  run: Run,
  index: number,
  faults: FaultUse[],
): (() => Promise<UploadForm>) | undefined {
  const [wanted] = run.spec.mode === 'inject' ? recordingsAmong(faults) : [];
  if (!wanted) return undefined;
  let recording: StoredRecording | undefined;
  return async () => {
    recording ??= await openStoredRecording(s, {
      id: `${run.id}-${index}`,
      name: wanted.name,
      apps: run.apps ?? [],
      retentionDays: wanted.retention,
      by: run.trigger.by ?? 'squall',
      runId: run.id,
    });
    return signPartUploads(s, recording);
  };
}
