import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { Outbox } from '../ports/outbox.ts';
import { clientConfig } from './client.ts';
import { sqsSender } from './queue.ts';
import { backOff } from './system.ts';

const PASSING_FAILURES = ['InternalFailure', 'InternalException', 'ThrottlingException'];
const MOST_ATTEMPTS = 4;

export function queueOutbox(noticeQueueUrl: string): Outbox {
  const send = sqsSender(noticeQueueUrl);
  const events = new EventBridgeClient(clientConfig());
  return {
    notify: (notice) => send(JSON.stringify(notice)),

    async publish(DetailType, detail) {
      const Entries = [{ Source: 'squall', DetailType, Detail: JSON.stringify(detail) }];
      for (let attempt = 1; ; attempt++) {
        // A refused entry comes inside a 200, which the SDK does not retry.
        const reply = await events.send(new PutEventsCommand({ Entries }));
        if (!reply.FailedEntryCount) return;
        const { ErrorCode = '', ErrorMessage } = reply.Entries?.[0] ?? {};
        if (attempt === MOST_ATTEMPTS || !PASSING_FAILURES.includes(ErrorCode)) {
          throw new Error(`EventBridge refused the event "${DetailType}": ${ErrorCode}: ${ErrorMessage}`);
        }
        await backOff(attempt);
      }
    },
  };
}
