import * as z from 'zod';
import { exposureSchema, MAX_REPORTED_PROCESSES, probePathSchema } from './exposure.ts';
import { guardObservationSchema, probePathsSchema } from './guard-observation.ts';

/** While an agent may hold a fault, it overwrites its `heartbeat` object at this interval. */
export const HEARTBEAT_INTERVAL_MS = 5000;
export const SILENCE_TIMEOUT_MS = 12_000;

const words = z.string().max(2000);

/** What was asked and what was measured, such as "800 ms" and "803 ms". */
const effect = z.object({
  fault: words,
  proven: z.boolean(),
  asked: words,
  measured: words,
  /** Absent when it could not be measured. */
  exposure: exposureSchema.optional(),
  processes: z.array(words).max(MAX_REPORTED_PROCESSES).optional(),
  probePath: probePathSchema.optional(),
  trafficPath: probePathSchema.optional(),
  hasWaitingCallers: z.boolean().optional(),
});
export type Effect = z.infer<typeof effect>;

const common = { format: z.literal(1), at: z.number() };

/** Sent in this order. After `refused` nothing follows; a host that is stopped while `ready` sends `ended`. */
export const reportSchema = z.discriminatedUnion('phase', [
  /** `faults` are the types whose tools this host has. */
  z.object({ ...common, phase: z.literal('ready'), agentVersion: words, faults: z.array(words).optional() }),
  /** Nothing was changed. Codes: `missing-tool`, `no-match`, `clock-drift`, `guard-failing`, `host-busy`, `bad-plan`, ... */
  z.object({ ...common, phase: z.literal('refused'), code: words, reason: words }),
  /** Only for a fault that makes clients reconnect. The host's guards hold again, and nothing is faulted yet. */
  z.object({ ...common, phase: z.literal('reconnected'), connectionCount: z.number() }),
  z.object({ ...common, phase: z.literal('injected'), effects: z.array(effect) }),
  z.object({
    ...common,
    phase: z.literal('ended'),
    /** `duration` when the fault ran its time; `stopped` on a tombstone; `vanished` when it went away by itself. */
    cause: z.enum(['duration', 'stopped', 'guard', 'lease-lost', 'vanished', 'error']),
    detail: words,
    /** Absent when nothing was injected. */
    injectedAt: z.number().optional(),
    exposureMs: z.number(),
    /** Measured over the whole fault; these replace the ones in `injected`. */
    effects: z.array(effect),
    guards: z.array(guardObservationSchema).optional(),
    /** Of the plan's `tracedRequest`. */
    trafficPaths: probePathsSchema.optional(),
    /** The scope's container ended or restarted during the fault. That alone is no failure of the clean-up. */
    targetGone: z.boolean().optional(),
    /** Exactly what of ours is still on the host. Empty means clean. */
    left: z.array(words),
  }),
  /** Guards hold again and what the fault took down is back, or `recoverWithinMs` has passed. */
  z.object({ ...common, phase: z.literal('recovered'), recovered: z.boolean(), afterMs: z.number(), detail: words }),
]);
export type Report = z.infer<typeof reportSchema>;
export type ReportOf<Phase extends Report['phase']> = Extract<Report, { phase: Phase }>;

export function reportPrefix(runId: string, step: number): string {
  return `reports/${runId}/${step}/`;
}

/** `hostId` is an instance id, or the id of a scope. */
export function reportKey(runId: string, step: number, hostId: string, phase: Report['phase'] | 'heartbeat'): string {
  return `${reportPrefix(runId, step)}${hostId}/${phase}`;
}
