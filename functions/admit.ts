import { MalformedEventError } from '../events/envelope.ts';
import { ec2Fleet } from '../shared/aws/fleet.ts';
import { sqsSender } from '../shared/aws/queue.ts';
import type { ServicesOf } from '../shared/stack/functions.ts';
import { handleTrigger } from '../shared/triggers/handle.ts';
import { queueHandler } from './wiring/queue-handler.ts';
import { basics, commands, executions, gauges, leases, outbox } from './wiring/services.ts';
import { setting } from './wiring/settings.ts';

const services: ServicesOf<'admit'> = {
  ...basics(),
  leases: leases(),
  commands: commands(),
  fleet: ec2Fleet(),
  executions: executions(),
  outbox: outbox(),
  gauges: gauges(),
};

export const handler = queueHandler({
  log: services.log,
  consume: (body) => handleTrigger(services, body),
  isMalformed: (error) => error instanceof MalformedEventError,
  deadLetter: sqsSender(setting('SQUALL_DEAD_LETTER_QUEUE_URL')),
});
