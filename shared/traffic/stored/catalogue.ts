import type { UploadForm } from '../../ports/leases.ts';
import type { Uses } from '../../ports/services.ts';
import type { Key } from '../../ports/table.ts';
import { findRun } from '../../run/records.ts';
import { mapAtOnce } from '../../store/batches.ts';
import { afterPrefix } from '../../store/keys.ts';
import { DAY } from '../../units/duration.ts';
import { countsSchema, noCounts, notesSchema, type RecordingNotes } from '../har/notes.ts';
import { retentionPrefix } from './retention.ts';

const PARTITION = 'recordings';
/** One part holds what a recorder had in hand, which its largest `max-body` bounds. */
const MOST_PART_BYTES = 256 * 2 ** 20;

/** A name may be recorded again, and then stands for the newest recording that has entries. */
export interface StoredRecording {
  format: 1;
  id: string;
  name: string;
  apps: string[];
  createdAt: number;
  retentionDays: number;
  expiresAt: number;
  by: string;
  /** Absent from one that was uploaded. */
  runId?: string;
  /** Null while it is being made. */
  notes: RecordingNotes | null;
}

type Place = Pick<StoredRecording, 'id' | 'retentionDays'>;

const keyOf = ({ name, id }: StoredRecording): Key => ({ partition: PARTITION, sort: `${name}#${id}` });
export const prefixOf = ({ id, retentionDays }: Place): string => `${retentionPrefix(retentionDays)}${id}/`;

export function signPartUploads({ leases }: Uses<'leases'>, place: Place): Promise<UploadForm> {
  return leases.signUploads(prefixOf(place), MOST_PART_BYTES);
}

/** Safe to repeat. */
export async function openStoredRecording(
  s: Uses,
  facts: Omit<StoredRecording, 'format' | 'createdAt' | 'expiresAt' | 'notes'>,
): Promise<StoredRecording> {
  const createdAt = s.clock.now();
  const expiresAt = createdAt + facts.retentionDays * DAY;
  const recording: StoredRecording = { format: 1, ...facts, createdAt, expiresAt, notes: null };
  await s.table.put(keyOf(recording), recording, { expect: null, expiresAt });
  return recording;
}

function parseNotes(body = ''): RecordingNotes[] {
  try {
    return [notesSchema.parse(JSON.parse(body))];
  } catch {
    return [];
  }
}

/** Adds up what each host has said of its share. */
export async function sealRecording(s: Uses<'leases'>, recording: StoredRecording): Promise<StoredRecording> {
  const objects = await s.leases.list(`${prefixOf(recording)}notes/`);
  const shares = (await mapAtOnce(objects, async ({ key }) => parseNotes((await s.leases.get(key))?.body))).flat();
  const counts = noCounts();
  for (const share of shares) for (const name of countsSchema.keyof().options) counts[name] += share.counts[name];
  const notes: RecordingNotes = { format: 1, traceHeader: 'traceparent', ports: [], ...shares[0], counts };
  const stored = await s.table.get(keyOf(recording));
  const sealed = { ...recording, notes };
  if (stored) await s.table.put(keyOf(sealed), sealed, { expect: stored.revision, expiresAt: sealed.expiresAt });
  return sealed;
}

/** Newest first. One whose run has ended, in whatever way, is sealed when it is first read. */
export async function listRecordings(s: Uses<'leases'>, name?: string): Promise<StoredRecording[]> {
  const range = name === undefined ? {} : { from: `${name}#`, to: afterPrefix(`${name}#`) };
  const items = await s.table.query<StoredRecording>({ partition: PARTITION, ...range });
  const kept = items.map(({ value }) => value).filter(({ expiresAt }) => expiresAt > s.clock.now());
  const recordings = await mapAtOnce(kept, async (recording) => {
    if (recording.notes || !recording.runId) return recording;
    const run = await findRun(s, recording.runId);
    return run && !run.result ? recording : sealRecording(s, recording);
  });
  return recordings.sort((a, b) => b.createdAt - a.createdAt);
}

export async function findRecording(
  s: Uses<'leases'>,
  name: string,
  id?: string,
): Promise<StoredRecording | undefined> {
  const all = await listRecordings(s, name);
  return all.find((one) => (id === undefined ? Number(one.notes?.counts.recorded) > 0 : one.id === id));
}

/** Says why, when the name is that of other apps' traffic, which templates may be replaying. */
export async function nameConflict(s: Uses<'leases'>, name: string, apps: string[]): Promise<string | undefined> {
  const other = await findRecording(s, name);
  if (!other || other.apps.toSorted().join() === apps.toSorted().join()) return undefined;
  return `The recording ${name} is of ${other.apps.join(' and ') || 'no app'}. Choose another name, or delete that one`;
}

/** The oldest of every source come first. */
export async function partKeys({ leases }: Uses<'leases'>, place: Place): Promise<string[]> {
  return (await leases.list(`${prefixOf(place)}parts/`)).map(({ key }) => key).sort();
}

export async function deleteRecording(s: Uses<'leases'>, recording: StoredRecording): Promise<void> {
  await mapAtOnce(await s.leases.list(prefixOf(recording)), ({ key }) => s.leases.remove(key));
  await s.table.delete(keyOf(recording));
}
