import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { ChannelPorts } from '../notices/deliver.ts';
import { clientConfig, isAwsError } from './client.ts';

export function awsChannels(stackTopicArn: string): ChannelPorts {
  const ssm = new SSMClient(clientConfig());
  const snsByRegion = new Map<string | undefined, SNSClient>();

  return {
    stackTopicArn,

    async publish(TopicArn, { subject, message, attributes }) {
      // A topic takes messages only through its own Region's endpoint.
      const region = TopicArn.split(':')[3];
      const sns = snsByRegion.get(region) ?? new SNSClient({ ...clientConfig(), region });
      snsByRegion.set(region, sns);
      const MessageAttributes = Object.fromEntries(
        Object.entries(attributes).map(([name, StringValue]) => [name, { DataType: 'String', StringValue }]),
      );
      await sns.send(new PublishCommand({ TopicArn, Subject: subject, Message: message, MessageAttributes }));
    },

    async secret(Name) {
      try {
        return (await ssm.send(new GetParameterCommand({ Name, WithDecryption: true }))).Parameter?.Value ?? '';
      } catch (cause) {
        if (isAwsError(cause, 'ParameterNotFound')) throw new Error(`Parameter Store has no ${Name}`, { cause });
        throw cause;
      }
    },
  };
}
