import * as z from 'zod';
import type { Notice } from './notice.ts';

export interface QueuedNotice extends Notice {
  /** Set on the stack's own alarms, which CloudWatch publishes to the stack's topic itself. */
  topicHasIt?: boolean;
}

export const queuedNotice: z.ZodType<QueuedNotice> = z.object({
  id: z.string().min(1),
  channels: z.array(z.string()),
  page: z.boolean(),
  subject: z.string(),
  text: z.string(),
  runId: z.string().optional(),
  owner: z.string().optional(),
  topicHasIt: z.boolean().optional(),
});
