import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { clientConfig } from './client.ts';

export function sqsSender(QueueUrl: string): (body: string) => Promise<void> {
  const client = new SQSClient({ ...clientConfig(), useQueueUrlAsEndpoint: false });
  return async (MessageBody) => {
    await client.send(new SendMessageCommand({ QueueUrl, MessageBody }));
  };
}
