import * as z from 'zod';
import { HEADER_NAME } from '../../proxy/message.ts';
import { counted } from '../../run/outcomes.ts';

const tally = z.int().min(0);

export const countsSchema = z.object({
  recorded: tally,
  calls: tally,
  notSampled: tally,
  /** Entries that there was no room or time for. */
  dropped: tally,
  incomplete: tally,
  /** Bodies of which only a digest was kept. */
  digested: tally,
  untiedCalls: tally,
  backgroundCalls: tally,
  unreadConnections: tally,
});
export type RecordingCounts = z.infer<typeof countsSchema>;

/** What a recording says about itself, under `log._squall`. */
export const notesSchema = z.object({
  format: z.literal(1, 'this recording is in a newer format; update Squall'),
  traceHeader: z.string().regex(HEADER_NAME),
  /** Of the service's dependencies. */
  ports: z.array(z.int().min(1).max(65535)).max(100),
  counts: countsSchema,
});
export type RecordingNotes = z.infer<typeof notesSchema>;

export function noCounts(): RecordingCounts {
  return Object.fromEntries(countsSchema.keyof().options.map((name) => [name, 0])) as RecordingCounts;
}

export function countsInWords(counts: RecordingCounts): string {
  const omissions: [number, string, string][] = [
    [counts.notSampled, 'request', 'left out of the sample'],
    [counts.dropped, 'request', 'dropped for lack of room'],
    [counts.incomplete, 'request', 'cut short, or not plain HTTP, and left out'],
    [counts.digested, 'message', 'too large or in an unknown coding, so only a digest of the body was kept'],
    [counts.untiedCalls, 'outgoing call', 'unanswered, or not tied to one request, and left out'],
    [counts.backgroundCalls, 'outgoing call', 'made outside any request and left out'],
    [counts.unreadConnections, 'connection', 'not readable (such as TLS) and passed untouched'],
  ];
  return [
    `${counted(counts.recorded, 'request')} recorded, with ${counted(counts.calls, 'outgoing call')}`,
    ...omissions.flatMap(([count, noun, what]) => (count > 0 ? `${counted(count, noun)} ${what}` : [])),
  ].join('; ');
}
