import * as z from 'zod';

/** Units that count sampled events. A pass needs a minimum count of these. */
export const EVENT_UNITS = ['requests', 'packets', 'queries', 'calls'] as const;
/** Units that count a fixed population or an amount of a resource. */
const RESOURCE_UNITS = ['processes', 'connections', 'cores', 'bytes', 'targets'] as const;

const count = z.number().min(0);

/** How much of what a template describes the fault reached, from injection until now. */
export const exposureSchema = z.object({
  /** The part of `eligible` on which the fault acted. */
  affected: count,
  /**
   * Everything that the template's matchers describe, whether or not the fault's mechanism reached it.
   * Health checks, Squall's probes and processes outside the service count in neither number.
   */
  eligible: count,
  unit: z.enum([...EVENT_UNITS, ...RESOURCE_UNITS]),
  /** The share of `eligible` that the template requests, from 0 to 1. Default 1. */
  requestedShare: z.number().min(0).max(1).optional(),
  /** The template's upper limit on `affected`, such as an HTTP fault's `count`. */
  maxAffected: count.optional(),
  /** Affected events that count in neither number. They can still cause a breach. */
  excluded: count.optional(),
  /** One or more sentences that name what the fault did not reach, and the remedy. */
  remedy: z.string().max(2000).optional(),
});
export type Exposure = z.infer<typeof exposureSchema>;

export const MAX_REPORTED_PROCESSES = 20;

/**
 * Whether requests are subject to a fault (`through`), or bypass it while other clients' do not (`around`). `partial`
 * means that they meet it on their own connection, while it also affects the service's calls, which they may not make.
 * `others` means that the same request met it with another User-Agent: that of another client, or of a caller in between.
 */
export const probePathSchema = z.enum(['through', 'partial', 'around', 'others']);
export type ProbePath = z.infer<typeof probePathSchema>;

export function hasAffectedAnything(exposure: Exposure | undefined): boolean {
  return exposure !== undefined && exposure.affected + (exposure.excluded ?? 0) > 0;
}
