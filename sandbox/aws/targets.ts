import type { Functions } from './lambda-host.ts';
import { unsupported } from './service.ts';
import type { Topics } from './sns.ts';
import type { Queues } from './sqs.ts';

export interface Target {
  Arn: string;
  Input?: string;
  InputPath?: string;
  InputTransformer?: { InputPathsMap?: Record<string, string>; InputTemplate: string };
  SqsParameters?: { MessageGroupId?: string };
}

/** Hands a rule's or a schedule's payload to its target. */
export type Deliver = (target: Target, payload: string) => Promise<void>;

export function targetDelivery(queues: Queues, topics: Topics, functions: Functions): Deliver {
  return async ({ Arn, SqsParameters }, payload) => {
    const service = Arn.split(':')[2];
    if (service === 'sqs') await queues.call('SendMessage', Arn, { MessageBody: payload, ...SqsParameters });
    else if (service === 'lambda') functions.invokeLater(Arn, JSON.parse(payload));
    else if (service === 'sns') topics.publish(Arn, payload);
    else throw unsupported(`${service} as a target`);
  };
}

export function inputFor({ Input, InputPath = '$', InputTransformer }: Target, event: object): string {
  const pick = (path: string): unknown =>
    (path.match(/[\w-]+/g) ?? []).reduce((node, key) => (node as Record<string, unknown>)?.[key], event as unknown);
  if (!InputTransformer) return Input ?? JSON.stringify(pick(InputPath));
  return InputTransformer.InputTemplate.replace(/<([\w-]+)>/g, (mark, name) => {
    const path = InputTransformer.InputPathsMap?.[name];
    if (!path) return mark;
    const value = pick(path) ?? '';
    return typeof value === 'string' ? value : JSON.stringify(value);
  });
}
