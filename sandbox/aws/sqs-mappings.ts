import type { SQSBatchResponse } from 'aws-lambda';
import { REGION } from './account.ts';
import type { Functions, Invocation } from './lambda-host.ts';
import type { Queues } from './sqs.ts';
import type { Stack } from './stack.ts';

interface Mapping {
  EventSourceArn: string;
  FunctionName: string;
  BatchSize?: number;
  FunctionResponseTypes?: string[];
  ScalingConfig?: { MaximumConcurrency?: number };
}

interface Message {
  MessageId: string;
  ReceiptHandle: string;
  Body: string;
  MD5OfBody: string;
  Attributes: Record<string, string>;
}

/** Lambda starts with five pollers a queue. */
const POLLERS = 5;
/** Only delayed and retried messages wait for this; new ones wake a poller at once. */
const RECHECK_MS = 500;

/** Feeds queues to their functions. A failed message reappears after its visibility timeout, until it is dead-lettered. */
export function startMappings(stack: Stack, queues: Queues, functions: Functions): void {
  for (const { properties: mapping } of stack.all<Mapping>('AWS::Lambda::EventSourceMapping')) {
    let busy = 0;
    const poll = (): void => {
      const limit = Math.min(POLLERS, mapping.ScalingConfig?.MaximumConcurrency ?? POLLERS);
      if (busy >= limit || !queues.hasMessages(mapping.EventSourceArn)) return;
      busy++;
      deliverBatch(mapping, queues, functions)
        .then((delivered) => delivered && setImmediate(poll), console.error)
        .finally(() => busy--);
    };
    queues.arrivals.on(mapping.EventSourceArn, poll);
    setInterval(poll, RECHECK_MS);
  }
}

async function deliverBatch(mapping: Mapping, queues: Queues, functions: Functions): Promise<boolean> {
  const queueArn = mapping.EventSourceArn;
  const { Messages = [] } = await queues.call<{ Messages?: Message[] }>('ReceiveMessage', queueArn, {
    MaxNumberOfMessages: Math.min(10, mapping.BatchSize ?? 10),
    MessageSystemAttributeNames: ['All'],
  });
  if (Messages.length === 0) return false;
  const Records = Messages.map((message) => ({
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    md5OfBody: message.MD5OfBody,
    attributes: message.Attributes,
    messageAttributes: {},
    eventSource: 'aws:sqs',
    eventSourceARN: queueArn,
    awsRegion: REGION,
  }));
  const invocation = await functions.invoke(mapping.FunctionName, { Records });
  for (const { ReceiptHandle } of succeeded(Messages, mapping, invocation)) {
    await queues.call('DeleteMessage', queueArn, { ReceiptHandle });
  }
  return true;
}

function succeeded(messages: Message[], mapping: Mapping, invocation: Invocation): Message[] {
  if ('error' in invocation) return [];
  if (!mapping.FunctionResponseTypes?.includes('ReportBatchItemFailures')) return messages;
  const failures = (JSON.parse(invocation.json) as SQSBatchResponse | null)?.batchItemFailures ?? [];
  const failed = new Set(failures.map((failure) => failure.itemIdentifier));
  const rest = messages.filter((message) => !failed.has(message.MessageId));
  // An id that is not of this batch fails all of it.
  return rest.length + failed.size === messages.length ? rest : [];
}
