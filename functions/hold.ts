import { ec2Disruptor } from '../shared/aws/disruptor.ts';
import { ec2Fleet } from '../shared/aws/fleet.ts';
import { holdTask } from '../shared/run/hold-task.ts';
import type { ServicesOf } from '../shared/stack/functions.ts';
import { holding } from './wiring/holding.ts';
import { listenerReader, restorer } from './wiring/services.ts';
import { taskHandler } from './wiring/task-handler.ts';

const common = holding('inject');
const services: ServicesOf<'hold'> = {
  ...common,
  fleet: ec2Fleet(),
  disruptor: ec2Disruptor(common.policy.volumeKeys),
  restorer: restorer(),
  listenerReader: listenerReader(common),
};

export const handler = taskHandler(services, { hold: holdTask });
