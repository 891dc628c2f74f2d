import * as z from 'zod';
import { reportPrefix } from '../../protocol/report.ts';
import { MINUTE, SECOND } from '../../units/duration.ts';
import { requestSpecSchema, SECRET_PARAMETER } from './request-spec.ts';

/** A run's replay has a lease and reports as a step does, under a number that no step reaches. */
export const REPLAY_STEP = 999_999;
export const RATES = { least: 2, most: 1000 };
/** Each object holds the seconds of this much time, and is written again as it grows. */
export const SHEET_MS = 10 * MINUTE;

/** The resolution at which a request is assigned to a fault. */
export const SLICE_MS = 100;

const recordedTrafficSchema = z.strictObject({
  recording: z.string(),
  to: z.string().regex(/^https?:\/\//),
  /** Requests a second. Without it, the recorded pace times `speed`. */
  rate: z.number().min(RATES.least).max(RATES.most).optional(),
  speed: z.number().positive().optional(),
  timeoutMs: z.number().min(1).max(MINUTE),
  allowWrites: z.boolean(),
  learn: z.boolean(),
  ignore: z.array(z.string()),
  compareHeaders: z.array(z.string()),
  headers: z.array(z.string()),
  /** Names in Parameter Store, by the header, parameter or field that each fills. */
  secrets: z.record(z.string(), z.string().regex(SECRET_PARAMETER)),
});
export type RecordedTraffic = z.infer<typeof recordedTrafficSchema>;

const generatedTrafficSchema = z.strictObject({
  requests: z.array(requestSpecSchema).min(1),
  rate: z.number().min(RATES.least).max(RATES.most),
  timeoutMs: z.number().min(1).max(MINUTE),
  /** When false, the writes among `requests` are skipped. */
  allowWrites: z.boolean(),
});
export type GeneratedTraffic = z.infer<typeof generatedTrafficSchema>;

/** A template's `traffic`. */
export type Traffic = RecordedTraffic | GeneratedTraffic;

export function isGenerated(traffic: Traffic | undefined): traffic is GeneratedTraffic {
  return traffic !== undefined && 'requests' in traffic;
}

/** The part of an agent's plan that makes it replay. */
export const replayOrderSchema = z.strictObject({
  traffic: z.union([recordedTrafficSchema, generatedTrafficSchema]),
  /** Of a recording's list of `PartLink`s. */
  playlistUrl: z.string().optional(),
  baselineMs: z.number(),
});
export type ReplayOrder = z.infer<typeof replayOrderSchema>;

const sliceValues = z.array(z.number());

/** The requests that began in one second. */
export const secondSchema = z.object({
  at: z.number(),
  sent: z.int().min(1),
  matched: z.int(),
  errors: z.int(),
  p50: z.number(),
  p99: z.number(),
  /** One value for each `SLICE_MS`. `failed` and `slow` are omitted when they are all zero. */
  slices: z
    .object({ sent: sliceValues, maxMs: sliceValues, failed: sliceValues.optional(), slow: sliceValues.optional() })
    .optional(),
});
export type Second = z.infer<typeof secondSchema>;

const words = z.string().max(1000);

export const statusSchema = z.object({
  format: z.literal(1),
  startedAt: z.number(),
  at: z.number(),
  sent: z.int(),
  matched: z.int(),
  differed: z.int(),
  /** The first few. */
  differing: z
    .array(
      z.object({
        entry: z.int(),
        request: words,
        error: words.optional(),
        differences: z.array(z.object({ path: words, expected: words.nullable(), actual: words.nullable() })).max(5),
      }),
    )
    .max(5),
});
export type ReplayStatus = z.infer<typeof statusSchema>;

/** As a run shows it. */
export interface ReplayView {
  hostId: string;
  /** Absent for generated traffic. */
  recordingId?: string;
  summary?: ReplayStatus;
}

export const STATUS_NAME = 'status';
export const sheetName = (at: number): string => `seconds/${Math.floor(at / SHEET_MS)}`;
export const replayKey = (runId: string, name: string): string => reportPrefix(runId, REPLAY_STEP) + name;

/**
 * A published second never changes, and the checks wait 5 s beyond the lag for a missing one. So the lag of generated
 * traffic covers only the upload, and the part of a long timeout that those 5 s do not.
 */
export function getTrafficLagMs(traffic: Traffic): number {
  return isGenerated(traffic) ? Math.max(500, traffic.timeoutMs - 1500) : traffic.timeoutMs + 3 * SECOND;
}
