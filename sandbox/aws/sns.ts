import { randomUUID } from 'node:crypto';
import { nameOf, REGION } from './account.ts';
import type { Fauxqs } from './fauxqs.ts';
import { parseForm, queryRefusal } from './protocols.ts';
import { AwsError, type Service } from './service.ts';
import type { Stack } from './stack.ts';
import type { State } from './state.ts';

export interface Publication {
  topicArn: string;
  subject?: string;
  message: string;
}

export interface Topics {
  service: Service;
  /** A message from another of our services. */
  publish(topicArn: string, message: string): void;
  published(): Publication[];
}

export function createTopics(stack: Stack, others: string[], fauxqs: Fauxqs, state: State): Topics {
  const published = state.collection<Publication>('publications');
  const names = [...stack.all('AWS::SNS::Topic').map((topic) => topic.name), ...others.map(nameOf)];
  for (const name of names) fauxqs.snsStore.createTopic(name, undefined, undefined, REGION);

  return {
    publish: (topicArn, message) => published.set(randomUUID(), { topicArn, message }),
    published: published.values,
    service: {
      parse(request) {
        const { action, input } = parseForm(request.body);
        const { TopicArn = '*', Subject, Message = '' } = input as Record<string, string | undefined>;
        const answer = async () => {
          if (Subject !== undefined && !/^[^\p{Cc}]{1,99}$/u.test(Subject)) {
            throw new AwsError('InvalidParameter', 'Invalid parameter: Subject');
          }
          const reply = await fauxqs.send(request);
          if (action === 'Publish' && reply.status === 200) {
            published.set(randomUUID(), { topicArn: TopicArn, subject: Subject, message: Message });
          }
          return reply;
        };
        return { action, input, resources: [TopicArn], answer };
      },
      refuse: queryRefusal,
      throttled: new AwsError('Throttling', 'Rate exceeded'),
    },
  };
}
