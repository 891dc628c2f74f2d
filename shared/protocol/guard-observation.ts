import * as z from 'zod';
import { probePathSchema } from './exposure.ts';

const count = z.int().min(0);

/** For each fault of the step, in order. Null when the path is unknown. */
export const probePathsSchema = z.array(probePathSchema.nullable());

/** What one guard saw on one host while the fault was active. The counts cover probes that began and ended in that time. */
export const guardObservationSchema = z.object({
  /** Index into the template's guards. */
  index: count,
  probeCount: count,
  failedCount: count,
  /** Separate runs of consecutive failures. */
  streakCount: count,
  /** Successful probes above `getSlowThresholdMs`. */
  slowCount: count,
  /** Probes that were already slow, and had no response, when the fault ended. They are in no other count. */
  stalledCount: count,
  maxLatencyMs: z.number(),
  /** By how much the slowest probe exceeded the response time before the fault. */
  maxDelayMs: z.number(),
  /** The age of the oldest probe that had no response when the fault ended. */
  longestPendingMs: z.number(),
  /** Whether most probes were clearly slower than before the fault, which shows that they pass through it. */
  isLatencyRaised: z.boolean(),
  paths: probePathsSchema,
});
export type GuardObservation = z.infer<typeof guardObservationSchema>;
