import { ssmOpsCenter } from '../shared/aws/ops-center.ts';
import { finishAndSealTask } from '../shared/run/finish-task.ts';
import { settleTask } from '../shared/run/settle-task.ts';
import type { ServicesOf } from '../shared/stack/functions.ts';
import { gauges, vault } from './wiring/services.ts';
import { setting } from './wiring/settings.ts';
import { settling } from './wiring/settling.ts';
import { taskHandler } from './wiring/task-handler.ts';

const services: ServicesOf<'settle'> = { ...settling(), gauges: gauges(), opsCenter: ssmOpsCenter(), vault: vault() };

export const handler = taskHandler(services, {
  settle: settleTask,
  finish: (s, input) => finishAndSealTask(s, input, setting('AWS_REGION')),
});
