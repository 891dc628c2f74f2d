import * as z from 'zod';

/** A message that claims to be ours to act on but cannot be read. It belongs in the dead-letter queue. */
export class MalformedEventError extends Error {}

/** Epoch milliseconds. CloudWatch writes its offset without a colon, which strict ISO 8601 checks refuse. */
export const eventTime = z
  .string()
  .regex(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:?\d\d)$/, 'expected a time such as 2027-01-05T09:00:00Z')
  .transform((text) => Date.parse(text))
  .pipe(z.number());

/** What EventBridge puts around every event. */
export const envelope = z.object({
  source: z.string(),
  'detail-type': z.string(),
  time: eventTime,
  resources: z.array(z.string()).default([]),
  detail: z.record(z.string(), z.unknown()),
});

export type Envelope = z.output<typeof envelope>;

export function readAs<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new MalformedEventError(`Malformed ${what}:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
