import { ZodError } from 'zod';
import { awsChannels } from '../shared/aws/channels.ts';
import { sqsSender } from '../shared/aws/queue.ts';
import { deliverNotice } from '../shared/notices/deliver.ts';
import { queuedNotice } from '../shared/notices/queued-notice.ts';
import { queueHandler } from './wiring/queue-handler.ts';
import { basics } from './wiring/services.ts';
import { setting } from './wiring/settings.ts';

const services = { ...basics(), channels: awsChannels(setting('SQUALL_TOPIC_ARN')) };

export const handler = queueHandler({
  log: services.log,
  consume: (body) => deliverNotice(services, queuedNotice.parse(JSON.parse(body))),
  isMalformed: (error) => error instanceof SyntaxError || error instanceof ZodError,
  deadLetter: sqsSender(setting('SQUALL_DEAD_LETTER_QUEUE_URL')),
});
