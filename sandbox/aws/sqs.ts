import { EventEmitter } from 'node:events';
import { ACCOUNT, arn, nameOf } from './account.ts';
import type { Fauxqs } from './fauxqs.ts';
import { jsonRefusal, parseJson, targetOf } from './protocols.ts';
import type { Service } from './service.ts';
import type { Stack } from './stack.ts';

export interface Queues {
  service: Service;
  /** An SQS call by another of our services. */
  call<Output>(action: string, queueArn: string, input: object): Promise<Output>;
  hasMessages(queueArn: string): boolean;
  /** Emits a queue's ARN when a message may have arrived in it. */
  arrivals: EventEmitter;
}

const ATTRIBUTES = [
  'ContentBasedDeduplication',
  'DelaySeconds',
  'FifoQueue',
  'MessageRetentionPeriod',
  'RedrivePolicy',
  'VisibilityTimeout',
];

export function createQueues(stack: Stack, fauxqs: Fauxqs): Queues {
  const store = fauxqs.sqsStore;
  const arrivals = new EventEmitter();
  const urlOf = (name: string): string => `http://localhost/${ACCOUNT}/${name}`;

  for (const { name, properties } of stack.all<Record<string, unknown>>('AWS::SQS::Queue')) {
    const attributes = Object.fromEntries(
      ATTRIBUTES.filter((key) => key in properties).map((key) => [key, JSON.stringify(properties[key])]),
    );
    const queue = store.getQueueByName(name);
    if (queue) queue.setAttributes(attributes);
    else store.createQueue(name, urlOf(name), arn('sqs', name), attributes);
  }

  return {
    arrivals,
    service: {
      parse(request) {
        const action = targetOf(request);
        const input = parseJson(request.body) as { QueueUrl?: string };
        const queueArn = arn('sqs', nameOf(input.QueueUrl ?? '*'));
        const answer = () => fauxqs.send({ ...request, url: '/' }).finally(() => arrivals.emit(queueArn));
        return { action, input, resources: [queueArn], answer };
      },
      refuse: jsonRefusal,
    },
    async call(action, queueArn, input) {
      const reply = await fauxqs.send({
        method: 'POST',
        url: '/',
        headers: { 'content-type': 'application/x-amz-json-1.0', 'x-amz-target': `AmazonSQS.${action}` },
        body: Buffer.from(JSON.stringify({ QueueUrl: urlOf(nameOf(queueArn)), ...input })),
      });
      if (reply.status !== 200) throw new Error(`${action} on ${queueArn} failed: ${reply.body}`);
      if (action === 'SendMessage') arrivals.emit(queueArn);
      return JSON.parse(String(reply.body) || '{}');
    },
    hasMessages(queueArn) {
      const queue = store.getQueueByArn(queueArn);
      queue?.processTimers();
      return Number(queue?.getAttribute('ApproximateNumberOfMessages')) > 0;
    },
  };
}
