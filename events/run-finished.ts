import * as z from 'zod';

export const RUN_FINISHED = 'Run Finished';

/** The `detail` of the event that Squall puts on the default bus, with the source `squall`, when a run ends. */
export const runFinished = z.object({
  format: z.literal(1),
  id: z.string(),
  template: z.string(),
  apps: z.array(z.string()),
  trigger: z.enum(['manual', 'schedule', 'deploy', 'alarm', 'self-check']),
  deploymentId: z.string().optional(),
  verdict: z.enum(['passed', 'failed', 'inconclusive', 'aborted', 'refused', 'error']),
  cleanup: z.enum(['confirmed', 'unconfirmed']),
  code: z.string(),
  reason: z.string(),
  /** The requests that Squall sent during the fault, or null when it sent none. */
  impact: z
    .object({
      source: z.enum(['traffic', 'guards']),
      total: z.int(),
      failed: z.int(),
      slow: z.int(),
      durationMs: z.number(),
      maxLatencyMs: z.number(),
      usualLatencyMs: z.number().optional(),
    })
    .nullish(),
  endedAt: z.iso.datetime(),
});

export type RunFinished = z.output<typeof runFinished>;
