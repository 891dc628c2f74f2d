import { Duration } from 'aws-cdk-lib';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';

// EventBridge cannot write to a queue under the AWS-managed KMS key.
const secured = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };

/** Twice the consumers' time-out. Any longer, and one failed attempt would use up a slot's start deadline. */
const RETRY_AFTER = Duration.seconds(60);

export class Messaging extends Construct {
  readonly deadLetters: Queue;
  readonly triggers: Queue;
  readonly notices: Queue;
  readonly topic: Topic;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    this.deadLetters = new Queue(this, 'DeadLetters', { ...secured, retentionPeriod: Duration.days(14) });
    this.triggers = this.queue('Triggers', 10);
    // A channel may be down for two hours.
    this.notices = this.queue('Notices', 120);
    this.topic = new Topic(this, 'Topic', { displayName: 'Squall', enforceSSL: true });
  }

  private queue(id: string, maxReceiveCount: number): Queue {
    return new Queue(this, id, {
      ...secured,
      visibilityTimeout: RETRY_AFTER,
      // A message keeps its age as a dead letter, so this leaves it ten days there.
      retentionPeriod: Duration.days(4),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount },
    });
  }
}
