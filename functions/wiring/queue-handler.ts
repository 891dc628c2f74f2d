import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type { Log } from '../../shared/ports/clock.ts';
import { type Handler, lambdaHandler } from './handler.ts';

export interface Consumer {
  log: Log;
  consume(body: string): Promise<unknown>;
  /** Whether the error says that the message could never be consumed, however often it came. */
  isMalformed(error: unknown): boolean;
  deadLetter(body: string): Promise<void>;
}

/** Messages are consumed side by side, and each succeeds or fails alone. */
export function queueHandler({ log, consume, isMalformed, deadLetter }: Consumer): Handler<SQSEvent, SQSBatchResponse> {
  async function take({ messageId, body }: SQSRecord): Promise<void> {
    try {
      await consume(body);
    } catch (error) {
      log.error('Cannot handle a message', { messageId, error });
      if (!isMalformed(error)) throw error;
      await deadLetter(body);
    }
  }

  return lambdaHandler(log, async ({ Records }) => {
    const outcomes = await Promise.allSettled(Records.map(take));
    const failed = Records.filter((_, n) => outcomes[n]?.status === 'rejected');
    return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
  });
}
