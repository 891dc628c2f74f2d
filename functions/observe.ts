import { holdTask } from '../shared/run/hold-task.ts';
import { holding } from './wiring/holding.ts';
import { taskHandler } from './wiring/task-handler.ts';

export const handler = taskHandler(holding('observe'), { observe: holdTask });
